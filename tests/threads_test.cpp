// Calls among a host's threads and processes.
#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <array>
#include <thread>
#include <vector>

#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/float_mode.hpp"
#include "support/generate.hpp"
#include "support/hosts.hpp"

namespace tk::test {
namespace {

/// A large sum of denormals and of numbers whose sums round.
Trial delicate_sum() {
  Call call = make_call(large_recipe());
  call.include_self = false;
  call.src = tensor(f32, {1, 512}, {0x3p-140, 0.1, -0x5p-149, -1.7}).broadcast_to(call.src.shape);
  return Trial(call);
}

TEST_CASE("a host's executor is used, within its concurrency and max_threads") {
  const Trial trial(make_call(large_recipe()));
  const auto widest_run = [&](std::int32_t concurrency, std::int32_t max_threads) {
    TestExecutor executor(TestExecutor::Kind::threads, concurrency);
    CHECK(trial.faults({max_threads, executor.get()}) == "");
    return executor.widest_run();
  };
  CHECK(widest_run(16, 0) > 2);
  CHECK(widest_run(16, 2) == 2);
  CHECK(widest_run(2, 16) == 2);
  CHECK(widest_run(16, 1) == 0);
  CHECK(widest_run(1, 0) == 0);
  CHECK(widest_run(0, 0) == 0);
}

TEST_CASE("several callers may run at once") {
  std::array<std::string, 4> faults;
  std::vector<std::thread> callers;
  for (std::size_t n = 0; n < faults.size(); ++n) {
    callers.emplace_back([&, n] {
      Random random(n);
      TestExecutor executor(TestExecutor::Kind::threads, 3);
      for (const Op op : all_ops) {
        Call call = random_call(op, 3000, random);
        if (random.one_in(4)) spoil(call, random);
        faults.at(n) += Trial(call).faults({.executor = executor.get(), .api = Api::c});
      }
      const Trial large(make_call(large_recipe(), random));
      faults.at(n) += large.faults({.executor = executor.get()});
      faults.at(n) += large.faults();
    });
  }
  for (std::thread& caller : callers) caller.join();
  for (const std::string& fault : faults) CHECK(fault == "");
}

TEST_CASE("the caller's floating-point mode changes no result, and is restored") {
  REQUIRE(!HostileFloatMode::is_in_force());
  const auto check = [](const Trial& trial, const Host& host) {
    Status status;
    {
      const HostileFloatMode mode;
      status = run(trial.call(), host);
      CHECK(HostileFloatMode::is_in_force());
    }
    CHECK(trial.judge(status) == "");
  };
  const Trial large = delicate_sum();
  check(large, {.max_threads = 1});
  check(large, {});

  for (const DType dtype : {f16, bf16, f32, f64, c64}) {
    for (const double value : {0.7, -0.7, 1e-40, 1e-320}) {
      check(Trial({.op = Op::fill, .self = tensor(dtype, {0}), .src = scalar(f64, value)}), {});
      check(Trial({.op = Op::fill, .self = tensor(DType::boolean, {0}), .src = scalar(dtype, value)}), {});
      for (const Op op : {Op::scatter_reduce, Op::scatter_arg_reduce, Op::scatter_nd_reduce, Op::plan_reduce}) {
        for (const Reduce reduce : all_reductions) {
          const Tensor index = tensor(i64, takes_tuples(op) ? Shape{2, 1} : Shape{2}, {0});
          Call call{op, tensor(dtype, {value / 3}), 0, index, tensor(dtype, {value, value / 7}), reduce};
          call.arg = tensor(i64, {0});
          call.plan_size = 1;
          if (supports(op, dtype, reduce)) check(Trial(call), {});
        }
      }
    }
  }
}

TEST_CASE("an executor is entered in the caller's floating-point mode, which a pool that it starts would inherit") {
  std::vector<bool> entries;
  const auto note_mode = [](void* context, std::int64_t count, void (*task)(void*, std::int64_t), void* arg) {
    static_cast<std::vector<bool>*>(context)->push_back(HostileFloatMode::is_in_force());
    for (std::int64_t i = 0; i < count; ++i) task(arg, i);
  };
  const Executor executor{&entries, 4, note_mode};
  const Trial trial = delicate_sum();
  Status status;
  {
    const HostileFloatMode mode;
    status = run(trial.call(), {.executor = &executor});
  }
  CHECK(trial.judge(status) == "");
  REQUIRE(!entries.empty());
  CHECK(entries == std::vector(entries.size(), true));
}

TEST_CASE("a worker's floating-point mode changes no result, and is restored") {
  struct Tally {
    int tasks = 0;
    int restored = 0;
  } tally;
  const auto run_on_hostile_worker = [](void* context, std::int64_t count, void (*task)(void*, std::int64_t),
                                        void* arg) {
    std::thread([&] {
      const HostileFloatMode mode;
      Tally& seen = *static_cast<Tally*>(context);
      for (std::int64_t i = 0; i < count; ++i, ++seen.tasks) {
        task(arg, i);
        seen.restored += HostileFloatMode::is_in_force() ? 1 : 0;
      }
    }).join();
  };
  const Executor executor{&tally, 4, run_on_hostile_worker};
  CHECK(delicate_sum().faults({.executor = &executor}) == "");
  CHECK(tally.tasks > 0);
  CHECK(tally.restored == tally.tasks);
}

#ifndef _WIN32
TEST_CASE("max_threads = 1 works in a child process, where the parent's pool is gone") {
  const Trial trial(make_call(large_recipe()));
  REQUIRE(trial.faults() == "");
  const pid_t child = fork();
  if (child == 0) {
    alarm(600);  // ends a child that waits for workers that it does not have
    _exit(trial.faults({.max_threads = 1}).empty() ? 0 : 1);
  }
  int wait_status = -1;
  REQUIRE(waitpid(child, &wait_status, 0) == child);
  CHECK(wait_status == 0);
}
#endif

}  // namespace
}  // namespace tk::test
