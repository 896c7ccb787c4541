#include "support/hosts.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <numeric>
#include <utility>

#include "support/system.hpp"

namespace tk::test {

TestExecutor::TestExecutor(Kind kind, std::int32_t concurrency) : executor_{this, concurrency, &run}, kind_(kind) {}

void TestExecutor::run(void* context, std::int64_t count, void (*task)(void*, std::int64_t), void* arg) {
  auto& self = *static_cast<TestExecutor*>(context);
  self.widest_run_ = std::max(self.widest_run_, count);
  std::vector<std::int64_t> waiting(static_cast<std::size_t>(count));
  std::iota(waiting.begin(), waiting.end(), 0);
  std::vector<std::thread> threads;
  for (; !waiting.empty(); waiting.pop_back()) {
    std::swap(waiting.back(), *(waiting.begin() + self.random_.below(std::ssize(waiting))));
    if (has_threads && self.kind_ == Kind::threads) {
      threads.emplace_back(task, arg, waiting.back());
    } else {
      task(arg, waiting.back());
    }
  }
  for (std::thread& thread : threads) thread.join();
}

TestAllocator::TestAllocator(std::int64_t first_failure, std::int64_t failures)
    : allocator_{this, &allocate, &deallocate}, first_failure_(first_failure), failures_(failures) {}

std::size_t TestAllocator::live_bytes() const {
  std::size_t total = 0;
  for (const Block& block : live_) total += block.bytes;
  return total;
}

std::string TestAllocator::faults() const { return live_.empty() ? fault_ : fault_ + "a block was not given back. "; }

void* TestAllocator::allocate(void* context, std::size_t bytes, std::size_t alignment) {
  auto& self = *static_cast<TestAllocator*>(context);
  if (std::this_thread::get_id() != self.owner_) self.fault_ += "another thread allocated. ";
  const std::int64_t since_first_failure = self.requests_++ - self.first_failure_;
  if (since_first_failure >= 0 && since_first_failure < self.failures_) return nullptr;

  auto* const start = static_cast<std::byte*>(::operator new (alignment + bytes, std::align_val_t{2 * alignment}));
  std::memset(start, 0xA5, alignment + bytes);
  self.live_.push_back({start + alignment, bytes, alignment});
  self.peak_bytes_ = std::max(self.peak_bytes_, self.live_bytes());
  return start + alignment;
}

void TestAllocator::deallocate(void* context, void* data, std::size_t bytes, std::size_t alignment) {
  auto& self = *static_cast<TestAllocator*>(context);
  if (std::this_thread::get_id() != self.owner_) self.fault_ += "another thread deallocated. ";
  const auto block = std::find_if(self.live_.begin(), self.live_.end(), [&](const Block& live) {
    return live.data == data && live.bytes == bytes && live.alignment == alignment;
  });
  if (block == self.live_.end()) {
    self.fault_ += "a block came back that was not handed out so. ";
    return;
  }
  if (block->data[-1] != std::byte{0xA5}) self.fault_ += "the byte before a block was written. ";
  ::operator delete (block->data - alignment, std::align_val_t{2 * alignment});
  self.live_.erase(block);
}

}  // namespace tk::test
