#include "passes/tuples.hpp"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "dispatch/dispatch.hpp"

namespace tk::passes {
namespace {

/// Adds one coordinate to `count` keys, without a branch. Returns false if it is out of range for any of them.
template <class Key>
bool add_coordinate(const Keys line, int64_t weight, int64_t count, Key* keys) {
  using Bits = std::make_unsigned_t<Key>;  // a coordinate that is out of range may overflow
  if constexpr (std::is_same_v<Key, std::int32_t>) {
    if (kernels::is_common(line.type) && line.stride == bytes_of(line.type) && std::in_range<Key>(line.size))
      return dispatch::key_kernels().add_weighted(line, count, static_cast<Key>(weight), keys);
  }
  const auto highest = static_cast<std::uint64_t>(line.size - 1);
  std::uint64_t outside = 0;  // in its sign bit
  kernels::with_exact_index(line.type, [&]<class Index>(Index) {
    for (int64_t i = 0; i < count; ++i) {
      const auto value = static_cast<std::uint64_t>(kernels::wrapped(kernels::key_at<Index>(line, i), line.wrap));
      outside |= value | (highest - value);
      keys[i] = static_cast<Key>(static_cast<Bits>(keys[i]) + static_cast<Bits>(value) * static_cast<Bits>(weight));
    }
  });
  return static_cast<int64_t>(outside) >= 0;
}

/// The same where some are out of range, and either fold or make the key -1.
template <class Key>
void add_stray_coordinate(const Keys line, int64_t weight, int64_t count, Key* keys) {
  kernels::with_any_index(line.type, [&]<class Index>(Index) {
    for (int64_t i = 0; i < count; ++i) {
      int64_t value = kernels::wrapped(kernels::key_at<Index>(line, i), line.wrap);
      if (line.fold != kernels::Fold::none) settle(value, line.size, line);
      const int64_t skipped = -int64_t{!kernels::in_range(value, line.size)} | -int64_t{keys[i] < 0};
      keys[i] = static_cast<Key>((keys[i] + (value & ~skipped) * weight) | skipped);
    }
  });
}

}  // namespace

Tuples::Tuples(const Dims& shape, std::span<const Coordinate> coordinates, int64_t origin)
    : coordinates_(coordinates), origin_(origin) {
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    count_ *= shape[axis];
    const int last = axes_.size() - 1;
    const auto steps_evenly = [&](const Coordinate& coordinate) {
      int64_t reach = 0;
      return !compiler::multiply_overflows(coordinate.strides[axes_[last]], extents_[last], reach) &&
             reach == coordinate.strides[axis];
    };
    if (last >= 0 && std::all_of(coordinates.begin(), coordinates.end(), steps_evenly)) {
      extents_[last] *= shape[axis];
    } else {
      extents_.push_back(shape[axis]);
      axes_.push_back(axis);
    }
  }
}

Keys Tuples::line_from(int64_t tuple, const Coordinate& coordinate) const {
  Keys line = coordinate.first;
  for (int i = 0; tuple != 0; ++i) {
    const bool within = tuple < extents_[i];
    line.data += (within ? tuple : tuple % extents_[i]) * coordinate.strides[axes_[i]];
    tuple = within ? 0 : tuple / extents_[i];
  }
  line.stride = axes_.size() != 0 ? coordinate.strides[axes_[0]] : 0;
  return line;
}

template <class Key>
bool Tuples::linearize(Range part, Key* keys) const {
  const int64_t length = extents_.size() != 0 ? extents_[0] : 1;
  bool all_in_range = true;
  for_each_line(part, length, [&](int64_t number, Range piece) {
    for (int64_t at = piece.begin; at < piece.end; at += tuples_per_chunk) {
      const int64_t first = number * length + at;
      const int64_t count = std::min(tuples_per_chunk, piece.end - at);
      Key* const chunk = keys + (first - part.begin);
      std::fill_n(chunk, count, static_cast<Key>(origin_));
      bool in_range = true;
      for (const Coordinate& coordinate : coordinates_)
        in_range &= add_coordinate(line_from(first, coordinate), coordinate.weight, count, chunk);
      if (in_range) continue;
      std::fill_n(chunk, count, static_cast<Key>(origin_));
      for (const Coordinate& coordinate : coordinates_)
        add_stray_coordinate(line_from(first, coordinate), coordinate.weight, count, chunk);
      all_in_range = all_in_range && std::find(chunk, chunk + count, -1) == chunk + count;
    }
  });
  return all_in_range;
}

template bool Tuples::linearize(Range part, std::int32_t* keys) const;
template bool Tuples::linearize(Range part, int64_t* keys) const;

int64_t Tuples::first_out_of_range() const {
  int64_t keys[tuples_per_chunk];
  for (int64_t first = 0; first < count_; first += tuples_per_chunk) {
    const Range part{first, first + std::min(tuples_per_chunk, count_ - first)};
    if (!linearize(part, keys)) return first + (std::find(keys, keys + part.size(), -1) - keys);
  }
  return count_;
}

}  // namespace tk::passes
