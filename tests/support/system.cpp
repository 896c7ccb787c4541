#include "support/system.hpp"

#if defined(_WIN32)
#include <memoryapi.h>
#elif !defined(__wasm__)
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <cstdlib>
#include <new>
#include <string>

namespace tk::test {
namespace {

// `reserve` gives inaccessible pages, or null, and `commit` makes some of them zeroed memory.
#if defined(_WIN32)
std::size_t page_size() { return 4096; }
void* reserve(std::size_t bytes) { return VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_NOACCESS); }
bool commit(void* pages, std::size_t bytes) {
  return bytes == 0 || VirtualAlloc(pages, bytes, MEM_COMMIT, PAGE_READWRITE) != nullptr;
}
bool protect(void* pages, std::size_t bytes, bool read_only) {
  DWORD before = 0;
  return VirtualProtect(pages, bytes, read_only ? PAGE_READONLY : PAGE_READWRITE, &before) != 0;
}
void release(void* pages, std::size_t /*bytes*/) { VirtualFree(pages, 0, MEM_RELEASE); }
#elif defined(__wasm__)
std::size_t page_size() { return 4096; }
void* reserve(std::size_t bytes) { return std::aligned_alloc(page_size(), bytes); }
bool commit(void* pages, std::size_t bytes) { return __builtin_memset(pages, 0, bytes) != nullptr; }
bool protect(void* /*pages*/, std::size_t /*bytes*/, bool /*read_only*/) { return true; }
void release(void* pages, std::size_t /*bytes*/) { std::free(pages); }
#else
std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }
void* reserve(std::size_t bytes) {
  void* const pages = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return pages == MAP_FAILED ? nullptr : pages;  // NOLINT(performance-no-int-to-ptr)
}
bool commit(void* pages, std::size_t bytes) { return mprotect(pages, bytes, PROT_READ | PROT_WRITE) == 0; }
bool protect(void* pages, std::size_t bytes, bool read_only) {
  return mprotect(pages, bytes, PROT_READ | (read_only ? 0 : PROT_WRITE)) == 0;
}
void release(void* pages, std::size_t bytes) { munmap(pages, bytes); }
#endif

constexpr std::uint64_t paint = 0xA5A5A5A5A5A5A5A5;
constexpr std::int64_t painted_words = (256 << 10) / sizeof(paint);

/// Paints the stack that the caller's next call will grow into, and gives its lowest address.
[[gnu::noinline]] void paint_stack(volatile std::uintptr_t& bottom) {
  volatile std::uint64_t words[painted_words];
  for (volatile std::uint64_t& word : words) word = paint;
  bottom = reinterpret_cast<std::uintptr_t>(words);
}

}  // namespace

Stripes mapped_stripes(std::int64_t count, std::int64_t least_size) {
  const std::size_t page = page_size();
  const std::size_t size = (static_cast<std::size_t>(least_size) + page - 1) / page * page;
  const std::size_t all = static_cast<std::size_t>(count) * (size + page);
  void* const pages = reserve(page + all);
  if (pages == nullptr) throw std::bad_alloc();
  const std::shared_ptr<std::byte> block(static_cast<std::byte*>(pages) + page,
                                         [=](std::byte* /*block*/) { release(pages, page + all); });
  for (std::size_t offset = 0; offset < all; offset += size + page) {
    if (!commit(block.get() + offset, size)) throw std::bad_alloc();
  }
  return {{block, static_cast<std::int64_t>(all - page)},
          static_cast<std::int64_t>(size),
          static_cast<std::int64_t>(size + page)};
}

Memory mapped_memory(std::int64_t least_size) { return mapped_stripes(1, least_size).memory; }

void set_read_only(std::byte* pages, std::int64_t bytes, bool read_only) {
  if (!protect(pages, static_cast<std::size_t>(bytes), read_only)) throw std::bad_alloc();
}

std::int64_t stack_used_by(const std::function<void()>& work) {
  volatile std::uintptr_t bottom = 0;
  paint_stack(bottom);
  work();
  const auto* const words = reinterpret_cast<volatile std::uint64_t*>(bottom);  // NOLINT(performance-no-int-to-ptr)
  std::int64_t intact = 0;
  while (intact < painted_words && words[intact] == paint) ++intact;
  return (painted_words - intact) * std::int64_t{sizeof(paint)};
}

std::uint64_t random_cases(std::uint64_t count) {
  const char* const percent = std::getenv("TK_TEST_PERCENT");
  return percent == nullptr ? count : (count * std::stoull(percent) + 99) / 100;
}

}  // namespace tk::test
