#include "problem.hpp"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <type_traits>
#include <utility>

#include "element_type.hpp"
#include "random.hpp"

namespace tk::bench {
namespace {

enum Seed : std::uint64_t { output_seed = 1, input_seed, index_seed, sources_seed, weights_seed, mask_seed };

/// Draws lines of `count` indices for an axis of `size`.
class KeyDrawer {
 public:
  KeyDrawer(Keys keys, std::int64_t count, std::int64_t size, Seed seed)
      : keys_(keys), size_(size), random_(seed), line_(static_cast<std::size_t>(count)) {
    if (keys != Keys::unique) return;
    unused_.resize(static_cast<std::size_t>(size));
    std::iota(unused_.begin(), unused_.end(), 0);
  }

  const std::vector<std::int64_t>& draw() {
    // Multiplying by a prime spreads neighbouring ranks over the axis, and the shift gives each line its own.
    const auto spread = [this, shift = any()](std::int64_t rank) { return (rank * 2'147'483'647 + shift) % size_; };
    switch (keys_) {
      case Keys::uniform:
        return each([&] { return any(); });
      case Keys::half_negative:
        return each([&] { return random_.below(2 * size_) - size_; });
      case Keys::padded:
        return each([&] { return random_.below(3) == 0 ? -1 : any(); });
      case Keys::hub:
        return each([&] { return random_.chance(0.6) ? spread(0) : any(); });
      case Keys::even:
        return each([&, j = std::int64_t{0}]() mutable { return j++ * size_ / std::ssize(line_); });
      case Keys::hot:
        return each([&] { return spread(random_.below(1000)); });
      case Keys::skewed:  // the cube of a uniform number gives the busiest of 169,343 keys 2% of the hits
      case Keys::sorted_skewed:
        each([&] {
          const double u = random_.unit();
          return spread(static_cast<std::int64_t>(u * u * u * static_cast<double>(size_)));
        });
        if (keys_ == Keys::sorted_skewed) std::sort(line_.begin(), line_.end());
        return line_;
      case Keys::runs:
        return each([&, key = size_, left = std::int64_t{0}]() mutable {
          if (left-- > 0) return key;
          left = random_.scale(2, 32) - 1;
          return key = any();
        });
      case Keys::unique:
        return each([&, left = size_]() mutable {
          const auto chosen = unused_.begin() + random_.below(left);
          std::iter_swap(chosen, unused_.begin() + --left);
          return unused_.begin()[left];
        });
      default:
        return draw_in_order();
    }
  }

 private:
  std::int64_t any() { return random_.below(size_); }

  template <class Next>
  const std::vector<std::int64_t>& each(Next next) {
    std::generate(line_.begin(), line_.end(), next);
    return line_;
  }

  // The gaps between sorted uniform numbers are exponential, so no sort is needed.
  const std::vector<std::int64_t>& draw_in_order() {
    std::int64_t end = 0;
    const auto advance = [&] { return end += 1 - static_cast<std::int64_t>(1e6 * std::log(1 - random_.unit())); };
    each(advance);
    const double scale = static_cast<double>(size_) / static_cast<double>(advance());
    for (std::int64_t& key : line_) key = static_cast<std::int64_t>(static_cast<double>(key) * scale);
    if (keys_ == Keys::descending) std::reverse(line_.begin(), line_.end());
    if (keys_ == Keys::nearly_sorted) line_[line_.size() / 2] = 0;
    return line_;
  }

  Keys keys_;
  std::int64_t size_;
  Random random_;
  std::vector<std::int64_t> line_;
  std::vector<std::int64_t> unused_;
};

/// An index of `shape`, with `count` keys along `dim`. Its lines are drawn one by one, or are all the same.
Array draw_index(const Indexing& indexing, const Dims& shape, int dim, std::int64_t size, Seed seed = index_seed) {
  Array index(indexing.dtype, shape);
  KeyDrawer drawer(indexing.keys, indexing.count, size, seed);
  const std::int64_t inner = volume(shape, dim + 1);
  const std::int64_t* line = nullptr;
  with_element_type(indexing.dtype, [&]<class I>(I) {
    if constexpr (std::is_integral_v<I>) {
      for (I* plane = index.data<I>(); plane != index.data<I>() + index.size(); plane += indexing.count * inner) {
        for (std::int64_t k = 0; k < inner; ++k) {
          if (line == nullptr || indexing.form != Form::dense_slice) line = drawer.draw().data();
          for (std::int64_t j = 0; j < indexing.count; ++j) plane[j * inner + k] = static_cast<I>(line[j]);
        }
      }
    }
  });
  return index;
}

/// `index_put` takes a tensor for each coordinate, and `scatter_nd` takes the two side by side.
Array draw_pairs(const Indexing& indexing, const Dims& shape, bool apart) {
  const Dims strides = apart ? Dims{1, indexing.count} : Dims{2, 1};
  Array pairs = Array(DType::int64, {indexing.count, 2}).restrided({indexing.count, 2}, strides);
  auto* next = pairs.data<std::int64_t>();
  KeyDrawer drawer(indexing.keys, indexing.count, shape[0] * shape[1], index_seed);
  for (const std::int64_t key : drawer.draw()) {
    next[0] = key / shape[1];
    next[strides[1]] = key % shape[1];
    next += strides[0];
  }
  return pairs;
}

void add_index(Problem& problem, const Dims& updates) {
  const Indexing& indexing = problem.workload.indexing;
  const Dims shape = problem.workload.shape;
  if (indexing.form == Form::pair) {
    problem.index = draw_pairs(indexing, shape,
                               problem.workload.op == Op::index_put_reduce || problem.workload.op == Op::index_get);
    return;
  }
  Dims stored = updates;
  for (int axis = 0; axis < stored.size(); ++axis) {
    if (indexing.form == Form::slice && axis != indexing.dim) stored[axis] = 1;
    if (indexing.form == Form::batched && axis > indexing.dim) stored[axis] = 1;
  }
  const Array index = draw_index(indexing, stored, indexing.dim, shape[indexing.dim]);
  Dims strides = index.view().strides();
  for (int axis = 0; axis < stored.size(); ++axis) strides[axis] *= stored[axis] > 1 ? 1 : 0;
  problem.index = indexing.form == Form::slice ? index.restrided({indexing.count}, {1}) : index;
  problem.broadcast = index.restrided(updates, strides);
}

Array offsets_of(const Array& index, std::int64_t size) {
  Array offsets(DType::int64, {size + 1});
  auto* const first = offsets.data<std::int64_t>();
  std::fill_n(first, size + 1, 0);
  for (std::int64_t j = 0; j < index.size(); ++j) ++first[index.data<std::int64_t>()[j] + 1];
  std::partial_sum(first, first + size + 1, first);
  return offsets;
}

Array draw_mask(Marks marks, const Dims& shape) {
  const bool causal = marks == Marks::causal;
  Array mask(DType::boolean, {volume(shape, causal ? 1 : 0)});
  Random random(mask_seed);
  std::generate_n(mask.data<bool>(), mask.size(), [&, i = std::int64_t{-1}]() mutable {
    ++i;
    return causal ? i % shape[2] > i / shape[2] : random.chance(marks == Marks::half ? 0.5 : 0.01);
  });
  return mask.restrided(shape, causal ? Dims{0, shape[2], 1} : TensorView(nullptr, DType::boolean, shape).strides());
}

Array make_self(const Workload& workload) {
  const Layout& layout = workload.layout;
  const Array whole(workload.dtype, layout.within.empty() ? workload.shape : layout.within);
  Dims strides = whole.view().strides();
  std::int64_t reach = 1;
  std::for_each(layout.order.rbegin(), layout.order.rend(), [&](std::int64_t axis) {
    strides[static_cast<int>(axis)] = reach;
    reach *= workload.shape[static_cast<std::size_t>(axis)];
  });
  return whole.restrided(workload.shape, strides, layout.offset);
}

Array make_src(const Workload& workload, Dims shape) {
  const int dim = workload.indexing.dim;
  if (workload.indexing.sources > 0) shape[dim] = workload.indexing.sources;
  const Array src(workload.src_dtype.value_or(workload.dtype), shape);
  Dims strides = src.view().strides();
  if (workload.layout.transposed) {
    for (int axis = dim + 1; axis < shape.size(); ++axis) strides[axis] *= shape[dim];
    strides[dim] = 1;
  }
  return src.restrided(shape, strides);
}

bool writes_weights(Op op) { return op == Op::plan_dot || op == Op::plan_softmax; }

Array make_weights(const Workload& workload) {
  Shape shape = workload.shape;
  shape.front() = workload.indexing.count;
  if (workload.op == Op::plan_dot) {
    shape.pop_back();
  } else if (workload.aggregation == Aggregation::weighted || workload.aggregation == Aggregation::weighted_by_head) {
    shape.back() = 1;
  } else if (workload.op != Op::plan_softmax && workload.aggregation != Aggregation::weighted_by_channel) {
    return {};
  }
  return {workload.dtype, shape};
}

std::int64_t bytes_of(const Array& array, std::int64_t elements) {
  return std::min(array.size(), elements) * static_cast<std::int64_t>(size_of(array.view().dtype()));
}

}  // namespace

Problem make_problem(const Workload& workload) {
  const auto [dim, count, keys, form, index_dtype, sources, policy] = workload.indexing;
  Dims updates = Shape(workload.shape.begin() + (form == Form::pair ? 1 : 0), workload.shape.end());
  if (count > 0) updates[dim] = count;

  Problem problem;
  problem.workload = workload;
  problem.self = make_self(workload);
  if (!takes_value(workload.op)) problem.src = make_src(workload, updates);
  if (count > 0) add_index(problem, updates);
  if (sources > 0) problem.sources = draw_index({.count = count}, {count}, 0, sources, sources_seed);
  const bool in_order = keys == Keys::sorted || keys == Keys::even || keys == Keys::sorted_skewed;
  if (in_order && form == Form::slice && index_dtype == DType::int64) {
    problem.offsets = offsets_of(problem.index, problem.self.view().shape()[dim]);
  }
  problem.weights = make_weights(workload);
  if (workload.marks != Marks::none) problem.mask = draw_mask(workload.marks, workload.shape);
  if (workload.op == Op::scatter_arg_reduce || workload.aggregation == Aggregation::with_arg) {
    problem.arg = Array(DType::int64, workload.shape);
  }

  if (workload.reduction.reduce == Reduce::prod) {
    problem.src.randomise(input_seed, 0);  // other factors than 1 and -1 drift into slow denormals, call by call
  } else {
    (gathers(workload.op) ? problem.self : problem.src).randomise(input_seed);
  }
  if (workload.op == Op::plan_dot) problem.self.randomise(output_seed);
  problem.weights.randomise(weights_seed);
  reset(problem);
  return problem;
}

std::vector<Array> outputs(const Problem& problem) {
  if (problem.arg.size() > 0) return {problem.self, problem.arg};
  if (writes_weights(problem.workload.op)) return {problem.weights};
  return {gathers(problem.workload.op) ? problem.src : problem.self};
}

std::int64_t bytes_of_call(const Problem& problem) {
  const Workload& workload = problem.workload;
  const bool pairs = workload.indexing.form == Form::pair;
  const std::int64_t slices = volume(workload.shape, workload.indexing.dim, workload.indexing.dim + (pairs ? 2 : 1));
  const std::int64_t all = problem.self.size();
  const std::int64_t updates = workload.indexing.count > 0 ? all / slices * workload.indexing.count : all;
  std::int64_t bytes = bytes_of(problem.src, updates) + bytes_of(problem.mask, updates);
  if (workload.op != Op::plan_softmax) bytes += bytes_of(problem.self, updates);
  for (const Array& whole :
       {uses_offsets(workload.op) ? problem.offsets : problem.index, problem.sources, problem.weights, problem.arg}) {
    bytes += bytes_of(whole, whole.size());
  }
  return bytes;
}

void reset(const Problem& problem) {
  for (const Array& output : outputs(problem)) output.randomise(output_seed);
}

}  // namespace tk::bench
