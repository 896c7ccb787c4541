// Calls from inside a host that runs on oneTBB itself.
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <new>
#include <string>
#include <thread>

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include "runtime/threads.hpp"
#include "support/catch.hpp"
#include "support/float_mode.hpp"
#include "support/generate.hpp"
#include "support/trial.hpp"

namespace tk::test {
namespace {

/// Runs `host` in an arena of four threads, however few cores there are.
template <class Function>
void in_arena(const Function& host) {
  const tbb::global_control workers(tbb::global_control::max_allowed_parallelism, 4);
  tbb::task_arena(4).execute(host);
}

TEST_CASE("a thread that waits inside tk picks up none of the host's tasks") {
  using namespace std::chrono_literals;
  std::atomic<bool> inside_tk = false;
  std::atomic<bool> finished = false;
  std::atomic<bool> worker_has_a_task = false;
  std::atomic<int> intruders = 0;
  in_arena([&] {
    // Far more of the host's tasks than the workers can take are left in the caller's own queue.
    const std::thread::id caller = std::this_thread::get_id();
    tbb::task_group host_tasks;
    for (int n = 0; n < 20'000; ++n) {
      host_tasks.run([&, caller] {
        if (inside_tk && std::this_thread::get_id() == caller) ++intruders;
        if (!finished) std::this_thread::sleep_for(1ms);
      });
    }
    // The caller's share ends as soon as a worker's begins, so the caller has to wait for that one.
    inside_tk = true;
    runtime::Threads({}).run(2, [&](std::int64_t) {
      if (std::this_thread::get_id() != caller) {
        worker_has_a_task = true;
        std::this_thread::sleep_for(100ms);
      }
      while (!worker_has_a_task) std::this_thread::sleep_for(1ms);
    });
    inside_tk = false;
    finished = true;
    host_tasks.wait();
  });
  CHECK(intruders == 0);
}

TEST_CASE("the host's tasks may each make a call") {
  std::array<std::string, 6> faults;
  in_arena([&] {
    tbb::task_group tasks;
    for (std::string& fault : faults) tasks.run([&] { fault = Trial(make_call(large_recipe())).faults(); });
    tasks.wait();
  });
  for (const std::string& fault : faults) CHECK(fault == "");
}

TEST_CASE("max_threads, the caller's arena and the global limit each bound a call's tasks") {
  const auto tasks = [](std::int32_t max_threads) {
    return runtime::Threads({.max_threads = max_threads}).tasks_for(std::int64_t{1} << 40);
  };
  in_arena([&] {
    CHECK(tasks(0) == 4);
    CHECK(tasks(3) == 3);
    CHECK(tasks(9) == 4);
    const tbb::global_control fewer(tbb::global_control::max_allowed_parallelism, 2);
    CHECK(tasks(3) == 2);
  });
}

TEST_CASE("max_threads = 1 does not touch oneTBB") {
  const Trial trial(make_call(large_recipe()));
  const auto joins_an_arena = [&](std::int32_t max_threads) {
    bool joined = false;
    std::thread([&] {
      CHECK(trial.faults({.max_threads = max_threads}) == "");
      joined = tbb::this_task_arena::current_thread_index() != tbb::task_arena::not_initialized;
    }).join();
    return joined;
  };
  CHECK(!joins_an_arena(1));
  CHECK(joins_an_arena(0) == (tbb::this_task_arena::max_concurrency() > 1));
}

TEST_CASE("when oneTBB throws, the tasks that it has not started run on the calling thread") {
  // An exception from a task takes the path of one from the pool: oneTBB drops the rest of the loop and rethrows it.
  std::array<int, 8> runs{};
  tbb::task_arena(1).execute([&] {
    runtime::Threads({}).run(runs.size(), [&](std::int64_t i) {
      if (++runs.at(i) == 1 && i == 2) throw std::bad_alloc();
    });
  });
  CHECK(runs == std::array{1, 1, 1, 1, 1, 1, 1, 1});
}

TEST_CASE("a call leaves the host's later loops in the host's floating-point mode") {
  for (const Op op : all_ops) {
    Recipe recipe = large_recipe();
    recipe.op = op;
    const Trial trial(make_call(recipe));
    Status status;
    std::atomic<int> in_another_mode = 0;
    // A new thread has no arena yet. The call makes one, which keeps the mode of that moment for good.
    std::thread([&] {
      const HostileFloatMode mode;
      status = run(trial.call(), {});
      tbb::parallel_for(0, 64, [&](int) { in_another_mode += HostileFloatMode::is_in_force() ? 0 : 1; });
    }).join();
    INFO(name_of(op));
    CHECK(trial.judge(status) == "");
    CHECK(in_another_mode == 0);
  }
}

TEST_CASE("a call from a cancelled task runs to its end") {
  const Trial trial(make_call(large_recipe()));
  std::string faults = "the task never ran";
  in_arena([&] {
    tbb::task_group tasks;
    const tbb::task_group_status status = tasks.run_and_wait([&] {
      tasks.cancel();
      faults = trial.faults();
    });
    CHECK(status == tbb::canceled);
  });
  CHECK(faults == "");
}

}  // namespace
}  // namespace tk::test
