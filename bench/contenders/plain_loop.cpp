#include "contenders/plain_loop.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <type_traits>
#include <vector>

#include "element_type.hpp"

namespace tk::bench {
namespace {

using Index = std::int64_t;

/// `self` as [outer, size, inner], and the updates as [outer, count, inner].
struct Lines {
  Index outer;
  Index size;
  Index count;
  Index inner;
  bool by_element;
  const Index* index;
  const Index* sources;
};

/// The elements that one index stands for.
Index width_of(const Lines& lines) { return lines.by_element ? 1 : lines.inner; }

/// Calls `body(to, from, j, width)` for each index: `to` and `from` count pieces of `width` elements in `self` and
/// `src`, and `j` is the position along `dim`. A width of 1 is a constant, as it is in a loop written for that case.
template <class Body>
void for_each_index(const Lines& lines, const Body& body) {
  constexpr std::integral_constant<Index, 1> one;
  const auto [outer, size, count, inner, by_element, index, sources] = lines;
  for (Index i = 0; i < outer; ++i) {
    if (inner == 1 && sources == nullptr) {
      const Index* const line = by_element ? index + i * count : index;
      for (Index j = 0; j < count; ++j) body(i * size + line[j], i * count + j, j, one);
    } else if (by_element) {
      for (Index j = 0; j < count; ++j) {
        const Index row = (i * count + j) * inner;
        for (Index k = 0; k < inner; ++k) body((i * size + index[row + k]) * inner + k, row + k, j, one);
      }
    } else {
      for (Index j = 0; j < count; ++j) {
        body(i * size + index[j], sources != nullptr ? i * size + sources[j] : i * count + j, j, inner);
      }
    }
  }
}

/// Calls `body(to, from, j)` for each update, with offsets in elements.
template <class Body>
void for_each_update(const Lines& lines, const Body& body) {
  for_each_index(lines, [&](Index to, Index from, Index j, auto width) {
    for (Index k = 0; k < width; ++k) body(to * width + k, from * width + k, j);
  });
}

template <class T>
T identity_of(Reduce reduce) {
  if (reduce == Reduce::amax) return std::numeric_limits<T>::lowest();
  if (reduce == Reduce::amin) return std::numeric_limits<T>::max();
  return reduce == Reduce::prod ? 1 : 0;
}

template <class Total, class T>
void reduce_into(Total* totals, const T* src, const Lines& lines, Reduction reduction) {
  const Index width = width_of(lines);
  std::vector<std::int32_t> hits;
  if (!reduction.include_self || reduction.reduce == Reduce::mean) {
    hits.resize(static_cast<std::size_t>(lines.outer * lines.size * lines.inner / width));
    for_each_index(lines, [counts = hits.data()](Index to, Index, Index, auto) { ++counts[to]; });
  }
  const auto update_named = [&](auto update) {
    Total* piece = totals;
    for (const std::int32_t count : hits) {
      for (Index k = 0; count > 0 && k < width; ++k) piece[k] = update(piece[k], count);
      piece += width;
    }
  };
  const auto combine_with = [&](auto combine) {
    for_each_update(
        lines, [=](Index to, Index from, Index) { totals[to] = combine(totals[to], static_cast<Total>(src[from])); });
  };

  if (!reduction.include_self)
    update_named([start = identity_of<Total>(reduction.reduce)](Total, int) { return start; });
  switch (reduction.reduce) {
    case Reduce::sum:
    case Reduce::mean:
      combine_with(std::plus<Total>());
      break;
    case Reduce::prod:
      combine_with(std::multiplies<Total>());
      break;
    case Reduce::amax:
      combine_with([](Total a, Total b) { return b > a ? b : a; });
      break;
    case Reduce::amin:
      combine_with([](Total a, Total b) { return b < a ? b : a; });
      break;
  }
  if (reduction.reduce == Reduce::mean) {
    const int own = reduction.include_self ? 1 : 0;
    update_named([=](Total total, int count) { return total / static_cast<Total>(count + own); });
  }
}

template <class T>
void reduce(const Problem& problem, const Lines& lines) {
  T* const self = problem.self.data<T>();
  if constexpr (sizeof(T) == 2) {
    std::vector<float> totals(self, self + problem.self.size());
    reduce_into(totals.data(), problem.src.data<T>(), lines, problem.workload.reduction);
    std::transform(totals.begin(), totals.end(), self, [](float total) { return static_cast<T>(total); });
  } else {
    reduce_into(self, problem.src.data<T>(), lines, problem.workload.reduction);
  }
}

template <class T>
void arg_reduce(const Problem& problem, const Lines& lines) {
  T* const self = problem.self.data<T>();
  const T* const src = problem.src.data<T>();
  auto* const arg = problem.arg.data<Index>();
  const bool largest = problem.workload.reduction.reduce == Reduce::amax;
  const bool first_wins = !problem.workload.reduction.include_self;
  std::fill_n(arg, problem.arg.size(), -1);
  for_each_update(lines, [=](Index to, Index from, Index j) {
    if ((first_wins && arg[to] < 0) || (largest ? src[from] > self[to] : src[from] < self[to])) {
      self[to] = src[from];
      arg[to] = j;
    }
  });
}

template <class T>
void run_indexed(const Problem& problem, const Lines& lines) {
  const Op op = problem.workload.op;
  T* const self = problem.self.data<T>();
  T* const src = problem.src.data<T>();
  if (op == Op::scatter_arg_reduce) {
    arg_reduce<T>(problem, lines);
  } else if (reduces(op)) {
    reduce<T>(problem, lines);
  } else if (takes_value(op)) {
    for_each_update(lines, [self, value = static_cast<T>(fill_value)](Index to, Index, Index) { self[to] = value; });
  } else if (gathers(op)) {
    for_each_update(lines, [=](Index to, Index from, Index) { src[from] = self[to]; });
  } else {
    for_each_update(lines, [=](Index to, Index from, Index) { self[to] = src[from]; });
  }
}

/// `fill` and `copy`, of a vector or a matrix.
template <class T>
void run_whole(const Problem& problem) {
  const TensorView& self = problem.self.view();
  const Dims& src_strides = problem.src.view().strides();
  const int last = self.rank() - 1;
  const Index columns = self.shape()[last];
  for (Index i = 0; i < volume(self.shape(), 0, last); ++i) {
    T* const row = problem.self.data<T>() + i * self.strides()[0];
    if (problem.workload.op == Op::fill) {
      std::fill_n(row, columns, static_cast<T>(fill_value));
    } else {
      const T* const from = problem.src.data<T>() + i * src_strides[0];
      for (Index k = 0, step = src_strides[last]; k < columns; ++k) row[k] = from[k * step];
    }
  }
}

template <class T>
void run(const Problem& problem) {
  const auto [dim, count, keys, form] = problem.workload.indexing;
  if (count == 0) return run_whole<T>(problem);

  const Dims& shape = problem.self.view().shape();
  Lines lines{.outer = volume(shape, 0, dim),
              .size = shape[dim],
              .count = count,
              .inner = volume(shape, dim + 1),
              .by_element = form == Form::element || form == Form::dense_slice,
              .index = problem.index.data<Index>(),
              .sources = problem.sources.data<Index>()};
  std::vector<Index> slices;
  if (form == Form::pair) {
    slices.reserve(static_cast<std::size_t>(count));
    for (Index j = 0; j < count; ++j) slices.push_back(lines.index[2 * j] * shape[1] + lines.index[2 * j + 1]);
    lines.size *= shape[1];
    lines.inner /= shape[1];
    lines.index = slices.data();
  }
  run_indexed<T>(problem, lines);
}

}  // namespace

void run_plain_loop(const Problem& problem) {
  with_element_type(problem.workload.dtype, [&]<class T>(T) { run<T>(problem); });
}

}  // namespace tk::bench
