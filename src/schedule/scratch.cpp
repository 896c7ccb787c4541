#include "schedule/scratch.hpp"

#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#endif

#include <memory>
#include <new>

#include "schedule/arithmetic.hpp"

namespace tk::schedule {
namespace {

using kernels::cache_line;

/// First touch costs ten times less in huge pages. Those that lie wholly inside the block are asked for.
void advise_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = 2 << 20;
  if (std::align(huge_page, huge_page, block, bytes) != nullptr)
    madvise(block, bytes - bytes % huge_page, MADV_HUGEPAGE);
#endif
}

void* allocate(void* /*context*/, std::size_t bytes, std::size_t alignment) {
  void* const block = ::operator new (bytes, std::align_val_t{alignment}, std::nothrow);
  if (block != nullptr) advise_huge_pages(block, bytes);
  return block;
}

void deallocate(void* /*context*/, void* block, std::size_t /*bytes*/, std::size_t alignment) {
  ::operator delete (block, std::align_val_t{alignment});
}

}  // namespace

Allocator allocator_or_default(const Allocator* host) {
  return host != nullptr ? *host : Allocator{nullptr, allocate, deallocate};
}

void* Scratch::take_bytes(int64_t count, int64_t size) {
  if (failed()) return nullptr;
  const int64_t bytes = round_up(product(count, size), cache_line);
  if (bytes <= stack_left()) {
    stack_used_ += bytes;
    return stack_ + (stack_used_ - bytes);
  }
  const Allocator allocator = allocator_or_default(host_);
  const auto block_bytes = static_cast<std::size_t>(bytes + cache_line);
  void* const block = allocator.allocate(allocator.context, block_bytes, cache_line);
  if (block == nullptr) {
    refused_ = bytes;
    return nullptr;
  }
  blocks_ = new (block) Block{blocks_, block_bytes};
  return static_cast<std::byte*>(block) + cache_line;
}

void Scratch::release() {
  const Allocator allocator = allocator_or_default(host_);
  while (blocks_ != nullptr) {
    const Block block = *blocks_;
    allocator.deallocate(allocator.context, blocks_, block.bytes, cache_line);
    blocks_ = block.next;
  }
}

}  // namespace tk::schedule
