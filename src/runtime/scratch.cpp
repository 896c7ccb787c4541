#include "runtime/scratch.hpp"

#include <new>

#include "runtime/arithmetic.hpp"
#include "runtime/system.hpp"

namespace tk::runtime {
namespace {

using kernels::cache_line;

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

int64_t Scratch::heap_bytes_for(int64_t bytes) const {
  // A block has a line for its head, and a bump allocator may lose up to another in aligning it.
  return bytes <= stack_left() ? 0 : round_up(bytes, cache_line) + 2 * cache_line;
}

void* Scratch::take_bytes(int64_t count, int64_t size) {
  const int64_t bytes = round_up(product(count, size), cache_line);
  if (bytes <= stack_left()) {
    stack_used_ += bytes;
    return stack_ + (stack_used_ - bytes);
  }
  if (query_ != nullptr) {
    foresee(heap_bytes_for(bytes));
    return stack_;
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

void Scratch::foresee(int64_t heap_bytes) {
  if (__builtin_add_overflow(*query_, heap_bytes, query_)) *query_ = SIZE_MAX;
}

void Scratch::release() {
  const Allocator allocator = allocator_or_default(host_);
  while (blocks_ != nullptr) {
    const Block block = *blocks_;
    allocator.deallocate(allocator.context, blocks_, block.bytes, cache_line);
    blocks_ = block.next;
  }
}

}  // namespace tk::runtime
