// Reading one floating-point dtype and writing another. A move converts straight into its output. A reduction converts
// a few rows at a time to the stack and takes them from there, so no kernel is compiled for a pair of dtypes.
#pragma once

#include "passes/updates.hpp"

namespace tk::passes {

using kernels::Conversion;

/// Contiguous rows that have been converted.
class Stage {  // NOLINT(cppcoreguidelines-pro-type-member-init): the rows are written before they are read
 public:
  static constexpr int64_t capacity = 4096;
  static constexpr int64_t most_rows = 64;

  /// How much of a row fits.
  static int64_t columns_for(const Conversion& conversion, int64_t width) {
    return std::min(width, capacity / conversion.to_bytes);
  }
  /// How many fit, of a width that does.
  static int64_t rows_for(const Conversion& conversion, int64_t width) {
    return std::min(capacity / (width * conversion.to_bytes), most_rows);
  }

  /// Replaces the rows.
  kernels::RowSet load(const Conversion& conversion, const kernels::RowSet& from, int64_t count, int64_t width);

  [[nodiscard]] std::byte* data() { return rows_; }

 private:
  int64_t offsets_[most_rows];
  alignas(cache_line) std::byte rows_[capacity];
};

/// What apply(rows) would do if they had been converted first. `apply` is a loop of `kernel`.
void apply_converted(const kernels::Kernel& kernel, kernels::ListLoop apply, const Conversion& conversion,
                     const kernels::Rows& rows);

/// The loop of a move that converts one row after the other, and looks no further ahead.
bool move_converted_rows(const kernels::Kernel& kernel, const Nest& nest, Addresses data, const UpdateOptions& options);

/// The loop of a kernel with an `arg`, which takes no lists. It is handed the stage as the values of a smaller nest.
bool update_converted_with_arg(const kernels::Kernel& kernel, const Nest& nest, Addresses data,
                               const UpdateOptions& options);

/// `copy` from one dtype into another.
void copy_converted(std::byte* to, const std::byte* from, const Conversion& conversion, Axes& axes, Threads threads);

}  // namespace tk::passes
