// The loop that shares the gradient of a maximum or minimum among the edges that tie for it.
#pragma once

#include <algorithm>
#include <cstdint>

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>

#include "host.hpp"

namespace tk_pytorch {

/// Each edge adds its source's row of `values` to its target's row of `out`, or if `transposed` the other way round,
/// but only in the columns where the source's `x` equals the target's `best`. The others are multiplied by 0, as in
/// PyTorch, so a NaN in `values` reaches them.
///
/// The four tensors are matrices of T with dense rows. `edges` is contiguous int64, and has been checked.
template <class T>
void add_tied_rows(const at::Tensor& out, const at::Tensor& values, const at::Tensor& x, const at::Tensor& best,
                   const at::Tensor& edges, bool transposed) {
  const std::int64_t count = edges.size(1);
  const std::int64_t width = out.size(1);
  const auto* const sources = edges.const_data_ptr<std::int64_t>();
  const auto* const targets = sources + count;
  const auto* const from = transposed ? targets : sources;
  const auto* const to = transposed ? sources : targets;
  const auto rows_of = [](const at::Tensor& matrix) {
    return [data = matrix.const_data_ptr<T>(), stride = matrix.stride(0)](std::int64_t i) { return data + i * stride; };
  };
  const auto value_row = rows_of(values);
  const auto x_row = rows_of(x);
  const auto best_row = rows_of(best);
  T* const sums = out.mutable_data_ptr<T>();

  // A thread owns a range of rows and takes their edges in order, so the sums are the same at any number of threads.
  const std::int64_t grain = count * width < elements_per_task ? out.size(0) : 1;
  at::parallel_for(0, out.size(0), grain, [&](std::int64_t begin, std::int64_t end) {
    std::fill(sums + begin * width, sums + end * width, T{0});
    for (std::int64_t edge = 0; edge < count; ++edge) {
      if (to[edge] < begin || to[edge] >= end) continue;
      T* const sum = sums + to[edge] * width;
      const T* const value = value_row(from[edge]);
      const T* const offered = x_row(sources[edge]);
      const T* const winning = best_row(targets[edge]);
#pragma omp simd
      for (std::int64_t i = 0; i < width; ++i) sum[i] += value[i] * (offered[i] == winning[i] ? T{1} : T{0});
    }
  });
}

}  // namespace tk_pytorch
