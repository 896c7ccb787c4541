// An operator's tensors, as its checks and programs see them: without an address.
#pragma once

#include <cstddef>
#include <cstdint>

#include <tk/infer.hpp>

namespace tk::ops {

using std::int64_t;

/// What inference knows of a tensor. Rank 0 acts as shape [1].
struct Argument {
  Argument() {}  // NOLINT(modernize-use-equals-default): it is filled in as it is read
  Argument(const char* argument_name, const infer::Type& type)
      : name(argument_name), dtype(type.dtype), shape(type.shape) {}

  [[nodiscard]] int rank() const { return shape.size() == 0 ? 1 : shape.size(); }
  [[nodiscard]] int64_t extent(int axis) const { return shape.size() == 0 ? 1 : shape[axis]; }
  /// True also if an unknown extent could make it so.
  [[nodiscard]] bool empty() const {
    bool none = false;
    for (const int64_t length : shape) none = none || length <= 0;
    return none;
  }

  const char* name;
  DType dtype;
  Dims shape;
};

enum class Role : std::uint8_t { input, output, value };

/// An argument with its layout. `Call` reads one from what the host passed.
struct Tensor : Argument {
  Tensor() {}  // NOLINT(modernize-use-equals-default): it is filled in as it is read

  [[nodiscard]] bool empty() const { return elements == 0; }
  /// Its elements lie side by side in row-major order, each in a place of its own.
  [[nodiscard]] bool is_row_major() const { return is_packed && is_nested; }

  int slot;  ///< where a run keeps its address: an op::Operand, or past those for a list
  Role role;
  bool is_packed;             ///< it is row-major, if the axes that it broadcasts along are left out
  bool is_nested;             ///< each stride passes all that the later axes reach, so no two elements meet
  std::uint8_t misalignment;  ///< the bits that its address must not have
  int64_t element_bytes;
  int64_t elements;
  int64_t lowest;             ///< the offset of its lowest byte from its address, which is 0 or less
  int64_t length;             ///< from there to past its highest byte
  int64_t strides[max_rank];  ///< in bytes; 0 along an axis of size 1, and in a tensor without elements
};

}  // namespace tk::ops
