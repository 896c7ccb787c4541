// Indices that sway the planner, written over a call's own, and an allocator that has nothing to spare.
#pragma once

#include <array>
#include <cstddef>

#include "support/call.hpp"
#include "support/random.hpp"

namespace tk::test {

/// How the keys follow each other. Every other key of `padded` is out of range, if the policy skips those.
enum class Course { random, sorted, sorted_but_one, local, hot, padded };
/// What an index that is stored in full holds across the other axes.
enum class Across { repeated, repeated_but_one, varied };

inline constexpr std::array all_courses = {Course::random, Course::sorted, Course::sorted_but_one,
                                           Course::local,  Course::hot,    Course::padded};

/// Whether `Across` makes a difference to the call.
bool stores_keys_across(const Call& call);

/// Replaces the index of a valid call, whose `dim` is not negative, with another valid one in the same memory.
void rewrite_index(const Call& call, Course course, Across across, Random& random);

/// Hands out `capacity` bytes in order, and takes nothing back. They start as far from aligned as can be.
class BumpAllocator {
 public:
  explicit BumpAllocator(std::size_t capacity);
  BumpAllocator(const BumpAllocator&) = delete;
  BumpAllocator& operator=(const BumpAllocator&) = delete;

  [[nodiscard]] const Allocator* get() const { return &allocator_; }
  [[nodiscard]] std::size_t used() const { return used_; }
  [[nodiscard]] bool has_refused() const { return has_refused_; }
  void reset() { used_ = 0; }

 private:
  static void* allocate(void* context, std::size_t bytes, std::size_t alignment);

  Allocator allocator_;
  Memory memory_;
  std::size_t capacity_;
  std::size_t used_ = 0;
  bool has_refused_ = false;
};

}  // namespace tk::test
