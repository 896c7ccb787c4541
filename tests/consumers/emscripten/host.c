/* Returns 0 if the stack has as many MiB as the argument says, and tk survives a heap that is too small for a call. */
#include <emscripten/stack.h>
#include <stdio.h>
#include <stdlib.h>

#include <tk/c_api.h>

int main(int argc, char** argv) {
  const long stack = (long)(emscripten_stack_get_base() - emscripten_stack_get_end());

  /* A plan of so many updates needs more than the default heap of 16 MiB. */
  int32_t key = 0;
  int64_t count = 1 << 24;
  int64_t broadcast = 0;
  const DLTensor index = {
      .data = &key, .device = {kDLCPU, 0}, .ndim = 1, .dtype = {kDLInt, 32, 1}, .shape = &count, .strides = &broadcast};
  tk_plan* plan = NULL;
  const tk_status status = tk_plan_create(&plan, &index, 1, &index, NULL);

  printf("a stack of %ld bytes; %s\n", stack, tk_last_error());
  return argc == 2 && stack == strtol(argv[1], NULL, 10) << 20 && status == TK_OUT_OF_MEMORY ? 0 : 1;
}
