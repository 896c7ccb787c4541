#include "runtime/scratch.hpp"

#include <new>
#include <utility>

#include "kernels/compiler.hpp"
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

void* allocate_block(const Allocator& allocator, int64_t bytes) {
  if (!std::in_range<std::ptrdiff_t>(bytes)) return nullptr;
  return allocator.allocate(allocator.context, static_cast<std::size_t>(bytes), cache_line);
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
  void* const block = allocate_block(allocator_or_default(host_), bytes + cache_line);
  if (block == nullptr) {
    refused_ = bytes;
    return nullptr;
  }
  blocks_ = new (block) Block{blocks_, static_cast<std::size_t>(bytes + cache_line)};
  return static_cast<std::byte*>(block) + cache_line;
}

void Scratch::foresee(int64_t heap_bytes) {
  if (compiler::add_overflows(*query_, heap_bytes, *query_)) *query_ = SIZE_MAX;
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
