// What a call takes from the process itself: the C++ heap and the stack. A sanitizer has its own hold on both, so this
// file is left out of its builds.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <new>

#include <tk/tk.hpp>

#include "support/catch.hpp"
#include "support/generate.hpp"
#include "support/trial.hpp"

namespace {

thread_local std::int64_t heap_requests = 0;
thread_local bool heap_is_exhausted = false;

}  // namespace

// Windows has no aligned block that `free` takes, so malloc's address is kept just below the block.
[[gnu::noinline]] void* operator new(std::size_t bytes, std::align_val_t alignment,
                                     const std::nothrow_t& /*tag*/) noexcept {
  ++heap_requests;
  const std::size_t boundary = std::max(static_cast<std::size_t>(alignment), alignof(std::max_align_t));
  auto* const start = static_cast<std::byte*>(heap_is_exhausted ? nullptr : std::malloc(bytes + 2 * boundary));
  if (start == nullptr) return nullptr;
  std::byte* const block = start + 2 * boundary - reinterpret_cast<std::uintptr_t>(start) % boundary;
  reinterpret_cast<void**>(block)[-1] = start;
  return block;
}
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  void* const block = operator new(bytes, alignment, std::nothrow);
  return block != nullptr ? block : throw std::bad_alloc();
}
void* operator new(std::size_t bytes, const std::nothrow_t& tag) noexcept {
  return operator new (bytes, std::align_val_t{1}, tag);
}
void* operator new(std::size_t bytes) { return operator new (bytes, std::align_val_t{1}); }
// Not inlined, or g++ takes `free` after `new` for a mismatch.
[[gnu::noinline]] void operator delete(void* block) noexcept {
  if (block != nullptr) std::free(static_cast<void**>(block)[-1]);
}
void operator delete(void* block, std::size_t /*bytes*/) noexcept { operator delete(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { operator delete(block); }
void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  operator delete(block);
}

namespace tk::test {
namespace {

TEST_CASE("a call of up to 256 updates takes no heap, and at most 32 KiB of stack") {
  const std::int64_t idle = stack_used_by([] {});
  for (std::uint64_t seed = 0; seed < 280; ++seed) {
    Random random(seed);
    Recipe recipe = random_recipe(all_ops.at(seed % all_ops.size()), 256, random);
    // These may cost the size of self, or of a plan.
    if (recipe.op == Op::scatter_arg_reduce || takes_plan(recipe.op)) continue;
    recipe.irregular = false;
    const Call call = make_call(recipe, random);
    INFO(to_string(call));
    Status status;
    std::int64_t requests = 0;
    const std::int64_t stack = stack_used_by([&] {
      heap_requests = 0;
      status = run(call);
      requests = heap_requests;
    });
    REQUIRE(status.ok());
    REQUIRE(requests == 0);
    REQUIRE(stack - idle <= (call.convert ? 37 : 32) << 10);
  }
}

TEST_CASE("an exhausted heap is an error, and not an exception") {
  const Tensor self = tensor(f32, {50'000}, {1, 2, 3});
  const Trial trial({.op = Op::copy, .self = self, .src = self.as_strided({50'000}, {-1}, 49'999)});
  heap_is_exhausted = true;
  const Status status = run(trial.call(), {.max_threads = 1});
  heap_is_exhausted = false;
  CHECK(status.code() == StatusCode::out_of_memory);
  CHECK(trial.judge(status, /*may_run_out=*/true) == "");
}

}  // namespace
}  // namespace tk::test
