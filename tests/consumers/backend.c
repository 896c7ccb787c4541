#include <stdio.h>

#include <tk/c_api.h>

/* Returns 0 if tk works. The tensor is large enough to be shared between threads. */
int backend_self_test(void) {
  static int32_t cells[1 << 22];
  int64_t count = sizeof(cells) / sizeof(cells[0]);
  int32_t seven = 7;
  const DLTensor self = {.data = cells, .device = {kDLCPU, 0}, .ndim = 1, .dtype = {kDLInt, 32, 1}, .shape = &count};
  const DLTensor value = {.data = &seven, .device = self.device, .dtype = self.dtype};
  const tk_options options = TK_OPTIONS_INIT;

  const tk_status status = tk_fill(&self, &value, &options);
  printf("C on %s: status %d, %d ... %d\n", tk_isa(), status, cells[0], cells[count - 1]);
  return status == TK_OK && cells[0] == 7 && cells[count - 1] == 7 ? 0 : 1;
}
