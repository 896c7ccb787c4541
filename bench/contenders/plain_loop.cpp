#include "contenders/plain_loop.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <stdexcept>
#include <tuple>
#include <type_traits>

#include "contenders/csr_loop.hpp"
#include "contenders/strided_loop.hpp"
#include "element_type.hpp"

namespace tk::bench {
namespace {

using Index = std::int64_t;
using Loop = std::function<void()>;

/// The strides of a tensor that is seen as [outer, dim, inner].
struct Strides {
  Index outer, dim, inner;
};

Strides fold(const Array& array, int dim) {
  const Dims& strides = array.view().strides();
  if (array.size() == 0) return {0, 0, 1};
  return {dim > 0 ? strides[dim - 1] : 0, strides[dim], strides[strides.size() - 1]};
}

/// `self` as [outer, size, inner], and the updates as [outer, count, inner].
struct Nest {
  Index outer, size, count, inner;
  Strides self, src;
  bool by_rows;  ///< one index stands for `inner` adjacent elements
  const Index* sources;
};

Index checked(Index key, Index size) {
  if (static_cast<std::uint64_t>(key) >= static_cast<std::uint64_t>(size)) [[unlikely]] {
    key += size;
    if (key < 0 || key >= size) throw std::out_of_range("index");
  }
  return key;
}

/// Calls `body(to, from, width, slot, j)` for each index of plane `i`. It stands for `width` elements at the offsets
/// `to` of `self` and `from` of `src`; `slot` numbers the plane's destinations, and `j` is the position along `dim`.
template <class Keys, class Body>
void for_each_index(const Nest& n, const Keys& key_at, Index i, const Body& body) {
  constexpr std::integral_constant<Index, 1> one;
  const Index to = i * n.self.outer;
  const Index from = i * n.src.outer;
  if (n.inner == 1) {
    for (Index j = 0; j < n.count; ++j) {
      const Index key = key_at(i, j, 0);
      body(to + key * n.self.dim, from + j * n.src.dim, one, key, j);
    }
  } else if (n.by_rows) {
    for (Index j = 0; j < n.count; ++j) {
      const Index key = key_at(i, j, 0);
      body(to + key * n.self.dim, from + (n.sources != nullptr ? n.sources[j] : j) * n.src.dim, n.inner, key, j);
    }
  } else {
    for (Index j = 0; j < n.count; ++j) {
      for (Index k = 0; k < n.inner; ++k) {
        const Index key = key_at(i, j, k);
        body(to + key * n.self.dim + k, from + j * n.src.dim + k * n.src.inner, one, key * n.inner + k, j);
      }
    }
  }
}

/// `to[k] = update(to[k], from[k])`, for each of `width` elements.
template <class To, class From, class Update>
void update_row(To* __restrict to, const From* __restrict from, Index width, const Update& update) {
  for (Index k = 0; k < width; ++k) to[k] = static_cast<To>(update(to[k], from[k]));
}

/// A short row is unrolled, as in a loop that is written for its shape.
template <class T>
void fill_row(T* row, Index width, T value) {
  constexpr Index short_row = 4;
  if (width > short_row) return static_cast<void>(std::fill_n(row, width, value));
  for (Index k = 0; k < short_row; ++k) {
    if (k < width) row[k] = value;
  }
}

/// Runs `work(nest, keys, i)` on each plane. It works on copies, which no store can alias, so they stay in registers.
template <class Keys, class Work>
Loop each_plane(const Nest& nest, const Keys& keys, const Work& work) {
  return [=]() __attribute__((flatten)) {
    const auto [n, key_at, plane] = std::tuple(nest, keys, work);
    for (Index i = 0; i < n.outer; ++i) plane(n, key_at, i);
  };
}

template <class Keys, class Body>
Loop each_index(const Nest& nest, const Keys& keys, const Body& body) {
  return each_plane(nest, keys,
                    [=](const Nest& n, const Keys& key_at, Index i) { for_each_index(n, key_at, i, body); });
}

template <Reduce reduce, class T>
T identity() {
  using Limits = std::numeric_limits<T>;
  if constexpr (reduce == Reduce::amax) return Limits::lowest();
  if constexpr (reduce == Reduce::amin) return Limits::max();
  return static_cast<T>(reduce == Reduce::prod ? 1.0F : 0.0F);
}

template <Reduce reduce, class T>
T combine(T a, T b) {
  // NOLINTBEGIN(misc-redundant-expression): a NaN is what differs from itself
  if constexpr (reduce == Reduce::amax) return b != b ? b : std::max(a, b);
  if constexpr (reduce == Reduce::amin) return b != b ? b : std::min(a, b);
  // NOLINTEND(misc-redundant-expression)
  return static_cast<T>(reduce == Reduce::prod ? a * b : a + b);
}

template <Reduce reduce, class T, class Keys>
Loop reduce_loop(const Problem& problem, const Nest& nest, const Keys& keys) {
  // 16-bit floats accumulate in float32, beside `self`.
  constexpr bool widens = sizeof(T) == 2 && reduce != Reduce::amax && reduce != Reduce::amin;
  constexpr bool finishes = widens || reduce == Reduce::mean;
  using Total = std::conditional_t<widens, float, T>;
  const Array wide(DType::float32, {widens ? nest.size * nest.inner : 0});
  const Array hits(DType::int32, {finishes ? nest.size * (nest.by_rows ? 1 : nest.inner) : 0});
  std::fill_n(hits.data<int>(), hits.size(), 0);

  T* const self = problem.self.data<T>();
  const T* const src = problem.src.data<T>();
  int* const counts = hits.data<int>();
  const bool include_self = problem.workload.reduction.include_self;
  const auto totals = [=, first = widens ? wide.data<Total>() : problem.self.data<Total>()](Index to, Index at) {
    return first + (widens ? at : to);
  };

  const Loop loop = each_plane(nest, keys, [=](const Nest& n, const Keys& key_at, Index i) {
    if (!include_self) {
      for_each_index(n, key_at, i, [&](Index to, Index, Index width, Index slot, Index) {
        std::fill_n(totals(to, slot * width), width, identity<reduce, Total>());
      });
    } else if constexpr (widens) {
      for_each_index(n, key_at, i, [&](Index to, Index, Index width, Index slot, Index) {
        update_row(totals(to, slot * width), self + to, width, [](Total, T own) { return own; });
      });
    }
    for_each_index(n, key_at, i, [&](Index to, Index from, Index width, Index slot, Index) {
      update_row(totals(to, slot * width), src + from, width,
                 [](Total total, T update) { return combine<reduce>(total, static_cast<Total>(update)); });
      if constexpr (finishes) ++counts[slot];
    });
    if constexpr (finishes) {
      const auto finish = [&](Index to, Index, Index width, Index slot, Index) {
        if (counts[slot] == 0) return;
        const auto divisor = static_cast<Total>(reduce == Reduce::mean ? counts[slot] + (include_self ? 1 : 0) : 1);
        const Total* const total = totals(to, slot * width);
        for (Index k = 0; k < width; ++k) self[to + k] = static_cast<T>(total[k] / divisor);
        counts[slot] = 0;
      };
      // It finds the destinations through the index or by visiting all, whichever is shorter.
      if (n.count < n.size) return for_each_index(n, key_at, i, finish);
      Nest all = n;
      all.count = n.size;
      for_each_index(
          all, [](Index, Index j, Index) { return j; }, i, finish);
    }
  });
  return [loop, wide, hits] { loop(); };
}

/// With `include_self = false`.
template <class Keys>
Loop argmax_loop(const Problem& problem, const Nest& nest, const Keys& keys) {
  auto* const self = problem.self.data<float>();
  const auto* const src = problem.src.data<float>();
  auto* const arg = problem.arg.data<Index>();
  const Loop loop = each_index(nest, keys, [=](Index to, Index from, Index width, Index, Index j) {
    for (Index k = 0; k < width; ++k) {
      if (src[from + k] > self[to + k] || arg[to + k] < 0) {
        self[to + k] = src[from + k];
        arg[to + k] = j;
      }
    }
  });
  return [=, size = problem.arg.size()] {
    std::fill_n(arg, size, -1);
    loop();
  };
}

template <class T, class Keys>
Loop indexed_loop(const Problem& problem, const Nest& nest, const Keys& keys) {
  using enum Reduce;
  const Op op = problem.workload.op;
  const Reduce reduce = problem.workload.reduction.reduce;
  if (problem.arg.size() > 0) return argmax_loop(problem, nest, keys);
  if (reduces(op) && reduce == sum) return reduce_loop<sum, T>(problem, nest, keys);
  if constexpr (!is_complex<T>) {
    T* const self = problem.self.data<T>();
    T* const src = problem.src.data<T>();
    const auto take = [](T, T value) { return value; };
    if (takes_value(op)) {
      return each_index(nest, keys, [=, value = static_cast<T>(fill_value)](Index to, Index, Index width, auto...) {
        fill_row(self + to, width, value);
      });
    }
    if (gathers(op)) {
      return each_index(nest, keys, [=](Index to, Index from, Index width, auto...) {
        update_row(src + from, self + to, width, take);
      });
    }
    if (!reduces(op)) {
      return each_index(nest, keys, [=](Index to, Index from, Index width, auto...) {
        update_row(self + to, src + from, width, take);
      });
    }
    if (reduce == prod) return reduce_loop<prod, T>(problem, nest, keys);
    if (reduce == amax) return reduce_loop<amax, T>(problem, nest, keys);
    if (reduce == amin) return reduce_loop<amin, T>(problem, nest, keys);
    if constexpr (!std::is_integral_v<T>) return reduce_loop<mean, T>(problem, nest, keys);
  }
  throw std::invalid_argument("no plain loop for " + describe(problem.workload));
}

template <class T, class I>
Loop axis_loop(const Problem& problem) {
  const int dim = problem.workload.indexing.dim;
  const Dims& shape = problem.self.view().shape();
  const Strides strides = fold(problem.broadcast, dim);
  const Strides src = fold(problem.src, dim);
  const Nest nest{.outer = volume(shape, 0, dim),
                  .size = shape[dim],
                  .count = problem.workload.indexing.count,
                  .inner = volume(shape, dim + 1),
                  .self = fold(problem.self, dim),
                  .src = src,
                  .by_rows = strides.inner == 0 && src.inner == 1,
                  .sources = problem.sources.data<Index>()};
  return indexed_loop<T>(problem, nest,
                         [=, index = problem.index.data<I>(), size = nest.size](Index i, Index j, Index k) {
                           return checked(index[i * strides.outer + j * strides.dim + k * strides.inner], size);
                         });
}

/// For contiguous float32 tensors.
Loop pair_loop(const Problem& problem) {
  const Dims& shape = problem.self.view().shape();
  const Index inner = volume(shape, 2);
  const Strides rows{0, inner, 1};
  const Nest nest{1, shape[0] * shape[1], problem.workload.indexing.count, inner, rows, rows, true, nullptr};
  const Strides strides = fold(problem.index, 0);
  return indexed_loop<float>(
      problem, nest,
      [=, pairs = problem.index.data<Index>(), height = shape[0], width = shape[1]](Index, Index j, Index) {
        return checked(pairs[j * strides.dim], height) * width + checked(pairs[j * strides.dim + strides.inner], width);
      });
}

/// For contiguous float32 rows, which it adds. It skips a negative key.
Loop padded_loop(const Problem& problem) {
  const Dims& shape = problem.self.view().shape();
  return [self = problem.self.data<float>(), src = problem.src.data<float>(), keys = problem.index.data<Index>(),
          count = problem.index.size(), size = shape[0], width = volume(shape, 1)] {
    for (Index j = 0; j < count; ++j) {
      if (keys[j] >= 0 && keys[j] < size) update_row(self + keys[j] * width, src + j * width, width, std::plus());
    }
  };
}

/// `fill` and `copy`, of up to three axes.
template <class T>
Loop whole_loop(const Problem& problem) {
  const Dims& shape = problem.self.view().shape();
  const int last = shape.size() - 1;
  const int middle = std::max(last - 1, 0);
  return [=, &problem, to = fold(problem.self, middle), from = fold(problem.src, middle)] {
    const Index planes = volume(shape, 0, middle);
    const Index rows = volume(shape, middle, last);
    const Index width = shape[last];
    T* const self = problem.self.data<T>();
    const T* const src = problem.src.data<T>();
    for (Index i = 0; i < planes; ++i) {
      for (Index j = 0; j < rows; ++j) {
        T* const row = self + i * to.outer + j * to.dim;
        if (src == nullptr) {
          fill_row(row, width, static_cast<T>(fill_value));
        } else {
          for (Index k = 0; k < width; ++k) row[k] = src[i * from.outer + j * from.dim + k * from.inner];
        }
      }
    }
  };
}

}  // namespace

Executor in_turn(int threads) {
  return {nullptr, threads, [](void*, Index count, void (*task)(void*, Index), void* arg) {
            for (Index i = 0; i < count; ++i) task(arg, i);
          }};
}

Loop plain_loop(const Problem& problem) {
  const Indexing& indexing = problem.workload.indexing;
  if (uses_offsets(problem.workload.op)) return csr_loop(problem, in_turn(1));
  const Workload& workload = problem.workload;
  if (workload.src_dtype) return converting_loop(problem);
  if (indexing.keys == Keys::padded) return padded_loop(problem);
  if (problem.mask.size() > 0 || !workload.layout.order.empty() || (indexing.count == 0 && workload.shape.size() > 3) ||
      (indexing.form == Form::pair && workload.dtype != DType::float32))
    return strided_loop(problem);
  if (indexing.form == Form::pair) return pair_loop(problem);
  if (indexing.dtype == DType::uint8) return axis_loop<float, std::uint8_t>(problem);
  return with_element_type(problem.workload.dtype, [&]<class T>(T) {
    if (indexing.count == 0) return whole_loop<T>(problem);
    return indexing.dtype == DType::int32 ? axis_loop<T, std::int32_t>(problem) : axis_loop<T, Index>(problem);
  });
}

}  // namespace tk::bench
