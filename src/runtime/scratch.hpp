#pragma once

#include <cstddef>
#include <cstdint>

#include <tk/options.hpp>

#include "kernels/block.hpp"

namespace tk::runtime {

/// The host's allocator, or the C++ heap if that is null.
Allocator allocator_or_default(const Allocator* host);

/// A block that is aligned to a cache line. Null if the allocator refuses, or if the address space has no such size.
void* allocate_block(const Allocator& allocator, std::int64_t bytes);

/// The working memory of one call: on the stack while it fits, then from the allocator. It is all freed at the end.
class Scratch {
 public:
  /// Enough for 256 elements of any dtype: snapshots of `src` and `index`, and a sort.
  static constexpr std::int64_t stack_bytes = 12800;

  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): scratch is handed out uninitialised
  explicit Scratch(const Options& options) : host_(options.allocator), query_(options.scratch_query) {}
  ~Scratch() {
    if (blocks_ != nullptr) release();
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  /// Uninitialised and aligned to a cache line. Null if the allocator refuses.
  template <class T = std::byte>
  T* take(std::int64_t count) {
    return static_cast<T*>(take_bytes(count, sizeof(T)));
  }

  /// Undoes the last `take`, of so many `bytes`, if that was from the stack. Returns how many stay taken.
  std::int64_t give_back(const std::byte* last, std::int64_t bytes) {
    if (blocks_ != nullptr && last == reinterpret_cast<std::byte*>(blocks_) + kernels::cache_line) return bytes;
    stack_used_ = last - stack_;
    return 0;
  }

  /// Whether the call is a scratch query. Its requests are then added to the answer, and what they return is no memory.
  [[nodiscard]] bool is_query() const { return query_ != nullptr; }
  /// Adds to the answer of a query.
  void foresee(std::int64_t heap_bytes);
  /// What taking `bytes` now could use up of a bump allocator.
  [[nodiscard]] std::int64_t heap_bytes_for(std::int64_t bytes) const;

  /// The size of the last request that was refused.
  [[nodiscard]] std::int64_t refused_bytes() const { return refused_; }
  /// What can still be had without the allocator.
  [[nodiscard]] std::int64_t stack_left() const { return stack_bytes - stack_used_; }

 private:
  /// Heads each allocation.
  struct Block {
    Block* next;
    std::size_t bytes;
  };

  void* take_bytes(std::int64_t count, std::int64_t size);
  void release();

  const Allocator* host_;
  std::size_t* query_;
  Block* blocks_ = nullptr;
  std::int64_t stack_used_ = 0;
  std::int64_t refused_ = 0;
  alignas(kernels::cache_line) std::byte stack_[stack_bytes];
};

}  // namespace tk::runtime
