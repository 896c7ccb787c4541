#include "problem.hpp"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <random>
#include <span>
#include <utility>

namespace tk::bench {
namespace {

enum Seed : std::uint64_t { output_seed = 1, input_seed, index_seed, sources_seed };

/// Draws lines of indices for an axis of `size`.
class KeyDrawer {
 public:
  KeyDrawer(Keys keys, std::int64_t size, Seed seed) : keys_(keys), size_(size), random_(seed) {
    if (keys == Keys::unique || keys == Keys::skewed) {
      labels_.resize(static_cast<std::size_t>(size));
      std::iota(labels_.begin(), labels_.end(), 0);
    }
  }

  void draw(std::span<std::int64_t> line) {
    switch (keys_) {
      case Keys::uniform:
        return std::generate(line.begin(), line.end(), [&] { return between(0, size_); });
      case Keys::unique:
        return draw_unique(line);
      case Keys::sorted:
        return draw_sorted(line);
      case Keys::skewed:
        return draw_skewed(line);
    }
  }

 private:
  std::int64_t between(std::int64_t first, std::int64_t last) {
    return std::uniform_int_distribution<std::int64_t>(first, last - 1)(random_);
  }

  void draw_unique(std::span<std::int64_t> line) {
    std::int64_t* const labels = labels_.data();
    for (std::int64_t i = 0; i < std::ssize(line); ++i) std::swap(labels[i], labels[between(i, size_)]);
    std::copy_n(labels, line.size(), line.begin());
  }

  void draw_sorted(std::span<std::int64_t> line) {
    std::vector<std::size_t> hits(static_cast<std::size_t>(size_));
    for (std::size_t i = 0; i < line.size(); ++i) ++hits[static_cast<std::size_t>(between(0, size_))];
    auto next = line.begin();
    for (std::size_t key = 0; key < hits.size(); ++key) next = std::fill_n(next, hits[key], key);
  }

  // The cube of a uniform number gives the busiest of 169,343 keys 2% of the hits; the labels spread the busy keys out.
  void draw_skewed(std::span<std::int64_t> line) {
    std::shuffle(labels_.begin(), labels_.end(), random_);
    for (std::int64_t& key : line) {
      const double u = std::uniform_real_distribution<double>()(random_);
      key = labels_[static_cast<std::size_t>(u * u * u * static_cast<double>(size_))];
    }
  }

  Keys keys_;
  std::int64_t size_;
  std::mt19937_64 random_;
  std::vector<std::int64_t> labels_;
};

/// An index whose lines along the last axis are drawn one by one.
Array draw_index(const Shape& shape, Keys keys, std::int64_t size, Seed seed = index_seed) {
  Array index(DType::int64, shape);
  KeyDrawer drawer(keys, size, seed);
  for (std::int64_t first = 0; first < index.size(); first += shape.back()) {
    drawer.draw({index.data<std::int64_t>() + first, static_cast<std::size_t>(shape.back())});
  }
  return index;
}

Array make_index(const Workload& workload, const Shape& updates) {
  const auto [dim, count, keys, form] = workload.indexing;
  const Dims shape = workload.shape;
  if (form == Form::element) return draw_index(updates, keys, shape[dim]);

  Array slices = draw_index({count}, keys, form == Form::pair ? shape[0] * shape[1] : shape[dim]);
  if (form == Form::slice) return slices;

  Array index(DType::int64, form == Form::pair ? Shape{count, 2} : updates);
  const std::int64_t* const slice = slices.data<std::int64_t>();
  auto* next = index.data<std::int64_t>();
  const std::int64_t width = volume(shape, dim + 1);
  for (std::int64_t j = 0; next != index.data<std::int64_t>() + index.size(); j = (j + 1) % count) {
    if (form == Form::pair) {
      *next++ = slice[j] / shape[1];
      *next++ = slice[j] % shape[1];
    } else {
      next = std::fill_n(next, width, slice[j]);
    }
  }
  return index;
}

Shape shape_of_updates(const Workload& workload) {
  const auto [dim, count, keys, form] = workload.indexing;
  Shape shape = workload.shape;
  if (form == Form::pair) shape.erase(shape.begin());
  if (count > 0) shape[static_cast<std::size_t>(dim)] = count;
  return shape;
}

Array make_self(const Workload& workload) {
  const Shape& shape = workload.shape;
  if (workload.twist != Twist::window) return {workload.dtype, shape};
  constexpr std::int64_t first_column = 100;
  const std::int64_t pitch = 4 * shape[1];
  return Array(workload.dtype, {shape[0], pitch}).restrided(shape, {pitch, 1}, first_column);
}

Array make_src(const Workload& workload, const Shape& updates) {
  const Array src(workload.dtype, workload.twist == Twist::sources ? workload.shape : updates);
  return workload.twist == Twist::transposed ? src.restrided(updates, {1, updates[0]}) : src;
}

}  // namespace

Problem make_problem(const Workload& workload) {
  const auto [dim, count, keys, form] = workload.indexing;
  const Shape updates = shape_of_updates(workload);
  Problem problem;
  problem.workload = workload;
  problem.updates = volume(updates);
  problem.self = make_self(workload);
  if (!takes_value(workload.op)) problem.src = make_src(workload, updates);
  if (count > 0) {
    problem.index = make_index(workload, updates);
    Shape along_dim(updates.size());
    along_dim[static_cast<std::size_t>(dim)] = 1;
    problem.broadcast = form == Form::slice ? problem.index.restrided(updates, along_dim) : problem.index;
  }
  if (workload.twist == Twist::sources) {
    problem.sources = draw_index({count}, Keys::uniform, problem.self.view().shape()[dim], sources_seed);
  }
  if (workload.op == Op::scatter_arg_reduce) problem.arg = Array(DType::int64, workload.shape);
  (gathers(workload.op) ? problem.self : problem.src).randomise(input_seed);
  reset(problem);
  return problem;
}

std::vector<Array> outputs(const Problem& problem) {
  if (problem.workload.op == Op::scatter_arg_reduce) return {problem.self, problem.arg};
  return {gathers(problem.workload.op) ? problem.src : problem.self};
}

void reset(const Problem& problem) {
  for (const Array& output : outputs(problem)) output.randomise(output_seed);
}

std::int64_t least_bytes(const Problem& problem) {
  if (problem.workload.op == Op::plan_create) return problem.index.bytes();
  const auto updated = problem.updates * static_cast<std::int64_t>(size_of(problem.workload.dtype));
  return std::min(problem.self.bytes(), updated) + problem.index.bytes() + problem.src.bytes() +
         problem.sources.bytes() + problem.arg.bytes();
}

}  // namespace tk::bench
