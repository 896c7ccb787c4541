/* The C ABI: the operators of <tk/tk.hpp> on DLPack tensors. Null strides mean row-major, byte_offset counts, and bool
   is type code 6 with 8 bits. A `value` is a tensor of one element. Null `options` mean the defaults. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <dlpack/dlpack.h>

#include <tk/export.h>
#include <tk/host.h>
#include <tk/version.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t tk_status; /* later releases may add codes */
enum {
  TK_OK,
  TK_INVALID_ARGUMENT,
  TK_SHAPE_MISMATCH,
  TK_DTYPE_MISMATCH,
  TK_UNSUPPORTED,
  TK_INDEX_OUT_OF_RANGE,
  TK_VALUE_OUT_OF_RANGE,
  TK_OVERLAP,
  TK_OUT_OF_MEMORY
};
enum { TK_REDUCE_SUM, TK_REDUCE_PROD, TK_REDUCE_MEAN, TK_REDUCE_AMAX, TK_REDUCE_AMIN };
enum {
  TK_INDEX_WRAP,
  TK_INDEX_STRICT,
  TK_INDEX_DROP,
  TK_INDEX_TRUSTED,
  TK_INDEX_CLAMP,
  TK_INDEX_MODULO,
  TK_INDEX_WRAP_OR_DROP
};
enum { TK_ROUND_FLOOR, TK_ROUND_TRUNC };
enum {
  TK_FLAG_CONVERT = 1
}; /* between float32 and float16, bfloat16 or float64, from what is read to what is written */

typedef struct tk_prepared tk_prepared;

/* Zero means the default in every field after the first. */
typedef struct tk_options {
  uint32_t struct_size; /* sizeof(tk_options) in any release; fields that the library does not know must be zero */
  int32_t max_threads;  /* 1 never touches a thread pool */
  int32_t index_policy;
  int32_t mean_rounding;
  const tk_executor* executor;
  const tk_allocator* allocator;
  size_t* scratch_query; /* if not null, the call only stores here the most scratch that it could take */
  tk_prepared** prepare; /* if not null, the call only does what needs no data, and stores the result here */
  uint64_t flags;        /* an unknown bit is an error */
} tk_options;

/* tk_options options = TK_OPTIONS_INIT; */
#define TK_OPTIONS_INIT \
  { sizeof(tk_options), 0, 0, 0, NULL, NULL, NULL, NULL, 0 }

/* The tensor inside a versioned one, as an argument to read or to write. For a major version other than 1, or an output
   that is flagged read-only, they give a tensor that every operator refuses, saying why. */
struct DLManagedTensorVersioned;
TK_API const DLTensor* tk_input(const struct DLManagedTensorVersioned* tensor);
TK_API const DLTensor* tk_output(const struct DLManagedTensorVersioned* tensor);

TK_API tk_status tk_fill(const DLTensor* self, const DLTensor* value, const tk_options* options);
TK_API tk_status tk_copy(const DLTensor* dst, const DLTensor* src, const tk_options* options);

TK_API tk_status tk_scatter(const DLTensor* self, int64_t dim, const DLTensor* index, const DLTensor* src,
                            const tk_options* options);
TK_API tk_status tk_scatter_value(const DLTensor* self, int64_t dim, const DLTensor* index, const DLTensor* value,
                                  const tk_options* options);
TK_API tk_status tk_scatter_reduce(const DLTensor* self, int64_t dim, const DLTensor* index, const DLTensor* src,
                                   int32_t reduce, bool include_self, const tk_options* options);
TK_API tk_status tk_scatter_arg_reduce(const DLTensor* self, const DLTensor* arg, int64_t dim, const DLTensor* index,
                                       const DLTensor* src, int32_t reduce, bool include_self,
                                       const tk_options* options);

TK_API tk_status tk_index_fill(const DLTensor* self, int64_t dim, const DLTensor* index, const DLTensor* value,
                               const tk_options* options);
TK_API tk_status tk_index_copy(const DLTensor* self, int64_t dim, const DLTensor* index, const DLTensor* src,
                               const tk_options* options);
TK_API tk_status tk_index_reduce(const DLTensor* self, int64_t dim, const DLTensor* index, const DLTensor* src,
                                 int32_t reduce, bool include_self, const tk_options* options);

TK_API tk_status tk_scatter_nd(const DLTensor* self, const DLTensor* indices, const DLTensor* updates,
                               const tk_options* options);
TK_API tk_status tk_scatter_nd_reduce(const DLTensor* self, const DLTensor* indices, const DLTensor* updates,
                                      int32_t reduce, bool include_self, const tk_options* options);

/* `indices` is an array of `count` tensors. */
TK_API tk_status tk_index_put(const DLTensor* self, int64_t dim, const DLTensor* indices, int32_t count,
                              const DLTensor* values, const tk_options* options);
TK_API tk_status tk_index_put_reduce(const DLTensor* self, int64_t dim, const DLTensor* indices, int32_t count,
                                     const DLTensor* values, int32_t reduce, bool include_self,
                                     const tk_options* options);
TK_API tk_status tk_index_get(const DLTensor* out, const DLTensor* input, int64_t dim, const DLTensor* indices,
                              int32_t count, const tk_options* options);

TK_API tk_status tk_masked_fill(const DLTensor* self, const DLTensor* mask, const DLTensor* value,
                                const tk_options* options);
TK_API tk_status tk_masked_scatter(const DLTensor* self, const DLTensor* mask, const DLTensor* src,
                                   const tk_options* options);

TK_API tk_status tk_gather(const DLTensor* out, const DLTensor* input, int64_t dim, const DLTensor* index,
                           const tk_options* options);
TK_API tk_status tk_index_select(const DLTensor* out, const DLTensor* input, int64_t dim, const DLTensor* index,
                                 const tk_options* options);

typedef struct tk_plan tk_plan;

/* `sources` may be null. On error `*plan` is not written. */
TK_API tk_status tk_plan_create(tk_plan** plan, const DLTensor* index, int64_t size, const DLTensor* sources,
                                const tk_options* options);
TK_API tk_status tk_plan_from_offsets(tk_plan** plan, const DLTensor* offsets, const DLTensor* sources,
                                      const tk_options* options);

TK_API tk_status tk_plan_reduce(const tk_plan* plan, const DLTensor* self, int64_t dim, const DLTensor* src,
                                int32_t reduce, bool include_self, const tk_options* options);
/* `arg` and `weights` may be null. */
TK_API tk_status tk_plan_aggregate(const tk_plan* plan, const DLTensor* out, const DLTensor* arg, int64_t dim,
                                   const DLTensor* src, const DLTensor* weights, int32_t reduce,
                                   const tk_options* options);
TK_API tk_status tk_plan_dot(const tk_plan* plan, const DLTensor* out, const DLTensor* by_destination,
                             const DLTensor* by_source, const tk_options* options);
/* `out` or `logsumexp` may be null. */
TK_API tk_status tk_plan_softmax(const tk_plan* plan, const DLTensor* out, const DLTensor* logsumexp, int64_t dim,
                                 const DLTensor* src, const tk_options* options);

/* Accepts null. */
TK_API void tk_plan_destroy(tk_plan* plan);

/* Does exactly what the prepared call would. `data` holds the address of the first element of each of its `count`
   tensors, in the order of its arguments: a list gives each of its tensors, a `value` counts as one, and an optional
   tensor that was null is left out. Of `options` it takes the threads, the allocator and the scratch query. */
TK_API tk_status tk_prepared_run(const tk_prepared* prepared, void* const* data, int32_t count,
                                 const tk_options* options);
/* Accepts null. */
TK_API void tk_prepared_destroy(tk_prepared* prepared);

/* The message of the calling thread's last failed call. */
TK_API const char* tk_last_error(void);
/* "baseline", "avx2" or "avx512"; the environment variable TK_ISA caps it. */
TK_API const char* tk_isa(void);
/* The loaded library's major * 10000 + minor * 100 + patch. */
TK_API uint32_t tk_version(void);

#ifdef __cplusplus
}
#endif
