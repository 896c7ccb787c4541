// What a call takes from the process itself: the C++ heap and the stack. A sanitizer has its own hold on both, so this
// file is left out of its builds.
#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <new>

#include <tk/tk.hpp>

#include "support/catch.hpp"
#include "support/generate.hpp"
#include "support/trial.hpp"

namespace {

thread_local std::int64_t heap_requests = 0;
thread_local bool heap_is_exhausted = false;

}  // namespace

// The array and nothrow forms call these. Not inlined, or g++ takes `free` after `new` for a mismatch.
[[gnu::noinline]] void* operator new(std::size_t bytes, std::align_val_t alignment) {
  ++heap_requests;
  void* block = nullptr;
  const std::size_t boundary = std::max(static_cast<std::size_t>(alignment), alignof(std::max_align_t));
  if (heap_is_exhausted || posix_memalign(&block, boundary, bytes) != 0) throw std::bad_alloc();
  return block;
}
void* operator new(std::size_t bytes) { return operator new (bytes, std::align_val_t{1}); }
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { operator delete(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { operator delete(block); }
void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  operator delete(block);
}

namespace tk::test {
namespace {

/// Runs `work` on a thread with a fresh stack, and returns how much of that it used.
std::int64_t stack_used_by(std::function<void()> work) {
  const Memory stack = mapped_memory(1 << 18);
  std::byte* const bottom = stack.block.get();
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, bottom, static_cast<std::size_t>(stack.size));
  const auto start = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, start, &work) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return bottom + stack.size - std::find_if(bottom, bottom + stack.size, [](std::byte b) { return b != std::byte{0}; });
}

TEST_CASE("a call of up to 256 updates takes no heap, and at most 32 KiB of stack") {
  const std::int64_t idle = stack_used_by([] {});
  for (std::uint64_t seed = 0; seed < 280; ++seed) {
    Random random(seed);
    Recipe recipe = random_recipe(all_ops.at(seed % all_ops.size()), 256, random);
    // These may cost the size of self, or of a plan.
    if (recipe.op == Op::scatter_arg_reduce || recipe.op == Op::plan_reduce) continue;
    recipe.irregular = false;
    const Call call = make_call(recipe, random);
    INFO(to_string(call));
    Status status;
    std::int64_t requests = 0;
    const std::int64_t stack = stack_used_by([&] {
      status = run(call);
      requests = heap_requests;
    });
    REQUIRE(status.ok());
    REQUIRE(requests == 0);
    REQUIRE(stack - idle <= 32768);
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
