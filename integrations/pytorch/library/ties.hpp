// Shares the derivative of a maximum or minimum among the edges that tie for it. An edge ties in a column where its
// source's `x` equals its target's `best`.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <c10/util/accumulate.h>

#include <tk/isa.hpp>

#include "graph.hpp"
#include "host.hpp"
#include "operands.hpp"

namespace tk_pytorch {

#ifdef __x86_64__
[[gnu::target("avx2"), gnu::flatten]] void with_avx2(const auto& loop) { loop(); }
#endif

/// Runs a copy of `loop` that is compiled for AVX2 wherever tk's own kernels use that. It gives the same bits.
void with_widest_vectors(const auto& loop) {
#ifdef __x86_64__
  if (std::string_view(tk::isa()) != "baseline") return with_avx2(loop);
#endif
  loop();
}

/// Cuts a row into blocks of constant widths, whose sums stay in registers. Calls `body(first column, block)`, where
/// `block` is an array of zeros.
template <class T>
void for_each_block(std::int64_t width, const auto& body) {
  std::int64_t column = 0;
  const auto take = [&](auto zeros) {
    for (; column + std::ssize(zeros) <= width; column += std::ssize(zeros)) body(column, zeros);
  };
  take(std::array<T, 256 / sizeof(T)>{});
  take(std::array<T, 64 / sizeof(T)>{});
  take(std::array<T, 16 / sizeof(T)>{});
  take(std::array<T, 1>{});
}

/// For each block of each node's row: `step(sums, own, read...)` for each neighbour's rows of `read`, and then
/// `finish(sums, offset)`, with the block's offset in a tensor of the shape of `own`. One task takes all of a node's
/// edges, in their order, so the sums are the same at any number of threads.
template <class T>
void walk_groups(const Adjacency& adjacency, std::int64_t width, const auto& step, const auto& finish, const T* own,
                 const auto*... read) {
  constexpr std::int64_t edges_ahead = 12;  // enough to hide a trip to memory
  constexpr std::size_t cache_line = 64 / sizeof(T);
  const std::int64_t* const offsets = adjacency.offsets.data();
  const std::int64_t* const neighbours = adjacency.neighbours.data();
  const std::int64_t nodes = std::ssize(adjacency.offsets) - 1;
  const std::int64_t edges = offsets[nodes];

  const auto visit = [=](std::int64_t node) {
    for_each_block<T>(width, [=](std::int64_t column, auto sums) {
      for (std::int64_t edge = offsets[node]; edge < offsets[node + 1]; ++edge) {
        const std::int64_t coming = neighbours[std::min(edge + edges_ahead, edges - 1)] * width + column;
        for (std::size_t i = 0; i < sums.size(); i += cache_line) (__builtin_prefetch(read + coming + i), ...);
        step(sums, own + node * width + column, (read + neighbours[edge] * width + column)...);
      }
      finish(sums, node * width + column);
    });
  };
  // Tasks get equal numbers of nodes plus edges, since a few nodes may have most of the edges.
  const auto node_at = [=](std::int64_t work) {
    const auto is_before = [=](const std::int64_t& offset) { return offset + (&offset - offsets) < work; };
    return std::partition_point(offsets, offsets + nodes, is_before) - offsets;
  };
  at::parallel_for(0, nodes + edges, elements_per_task / width + 1, [&](std::int64_t begin, std::int64_t end) {
    with_widest_vectors([=, first = node_at(begin), last = node_at(end)] {
      for (std::int64_t node = first; node < last; ++node) visit(node);
    });
  });
}

/// Divides each target's `values` by its number of ties. As in PyTorch, a `best` that is NaN gives NaN.
template <class T>
void divide_by_ties(T* out, const T* values, const Adjacency& by_target, std::int64_t width, const T* best,
                    const T* x) {
  const auto count = [](auto& ties, const T* winning, const T* offered) {
#pragma omp simd
    for (std::size_t i = 0; i < ties.size(); ++i) ties[i] += offered[i] == winning[i] ? T{1} : T{0};
  };
  const auto divide = [=](const auto& ties, std::int64_t at) {
#pragma omp simd
    for (std::size_t i = 0; i < ties.size(); ++i) {
      const T divisor = ties[i] < 1 ? T{1} : ties[i];
      out[at + i] = values[at + i] / (__builtin_isnan(best[at + i]) ? best[at + i] : divisor);
    }
  };
  walk_groups(by_target, width, count, divide, best, x);
}

/// Adds up the `values` of each node's neighbours, where its `own` row equals `theirs`. The other values are multiplied
/// by 0, as in PyTorch, so a NaN among them still arrives.
template <class T>
void add_ties(T* out, const T* values, const Adjacency& adjacency, std::int64_t width, const T* own, const T* theirs) {
  const auto add = [](auto& sums, const T* mine, const T* value, const T* other) {
#pragma omp simd
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += value[i] * (mine[i] == other[i] ? T{1} : T{0});
  };
  const auto store = [=](const auto& sums, std::int64_t at) {
#pragma omp simd
    for (std::size_t i = 0; i < sums.size(); ++i) out[at + i] = sums[i];
  };
  walk_groups(adjacency, width, add, store, own, values, theirs);
}

/// The tensors are contiguous, and of T.
template <class T>
Tensor average_ties_as(const Tensor& values, const Tensor& x, const Tensor& best, const Tensor& edges,
                       bool transposed) {
  const Groups targets(edges, /*transposed=*/false, best.size(0));
  const Adjacency& by_target = targets.adjacency();
  TORCH_CHECK_INDEX(by_target.least_rows <= x.size(0), "aggregate: a source is out of range for ", x.size(0), " rows");
  const std::int64_t width = c10::multiply_integers(x.sizes().slice(1));
  const auto read = [](const Tensor& rows) { return rows.const_data_ptr<T>(); };
  const auto write = [](const Tensor& rows) { return rows.mutable_data_ptr<T>(); };

  const Tensor between = new_result(best.sizes(), best.scalar_type());
  Tensor out = new_result((transposed ? x : best).sizes(), best.scalar_type());
  if (width == 0) return out;
  if (transposed) {
    const Groups sources(edges, /*transposed=*/true, x.size(0));
    divide_by_ties(write(between), read(values), by_target, width, read(best), read(x));
    add_ties(write(out), read(between), sources.adjacency(), width, read(x), read(best));
  } else {
    add_ties(write(between), read(values), by_target, width, read(best), read(x));
    divide_by_ties(write(out), read(between), by_target, width, read(best), read(x));
  }
  return out;
}

/// For each target, the mean of `values` over the sources that tie. That is the tangent of best_shared, and its
/// transpose is the gradient.
inline Tensor average_ties(const Tensor& values, const Tensor& x, const Tensor& best, const Tensor& edges,
                           bool transposed) {
  TORCH_CHECK(x.dim() > 0 && best.dim() > 0 && x.sizes().slice(1) == best.sizes().slice(1) &&
                  values.sizes() == (transposed ? best : x).sizes(),
              "aggregate: the shapes ", values.sizes(), ", ", x.sizes(), " and ", best.sizes(), " do not fit");
  const bool wide = x.scalar_type() == at::kDouble;
  const auto dense = [wide](const Tensor& rows) {
    return flushed(rows.to(wide ? at::kDouble : at::kFloat)).contiguous();
  };
  const auto average = wide ? average_ties_as<double> : average_ties_as<float>;
  return flushed(average(dense(values), dense(x), dense(best), edges, transposed)).to(values.scalar_type());
}

}  // namespace tk_pytorch
