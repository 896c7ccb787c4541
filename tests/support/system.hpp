// What the tests need from the system, and what some systems lack.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

namespace tk::test {

#ifdef __wasm__
inline constexpr bool has_threads = false;
#else
inline constexpr bool has_threads = true;
#endif

/// A block that tensors share.
struct Memory {
  std::shared_ptr<std::byte> block;
  std::int64_t size = 0;
};

/// Zeroed pages that cost nothing until they are touched, with an inaccessible page on either side. WebAssembly cannot
/// protect or reserve pages, so there they are plain memory.
Memory mapped_memory(std::int64_t least_size);

/// `count` stripes of at least `least_size` bytes, each with an inaccessible page before and after it.
struct Stripes {
  Memory memory;
  std::int64_t size;
  std::int64_t pitch;  ///< from the start of one to the start of the next
};
Stripes mapped_stripes(std::int64_t count, std::int64_t least_size);

/// Has a write to whole pages of mapped memory fault, or allows that again. WebAssembly cannot.
void set_read_only(std::byte* pages, std::int64_t bytes, bool read_only);

/// How many bytes of this thread's stack `work` wrote to, up to 256 KiB.
std::int64_t stack_used_by(const std::function<void()>& work);

/// How many of `count` seeded cases to run: all, unless TK_TEST_PERCENT asks for fewer, as under an emulator.
std::uint64_t random_cases(std::uint64_t count);

}  // namespace tk::test
