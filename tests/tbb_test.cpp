// Calls from inside a host that runs on oneTBB itself.
#include <array>
#include <string>

#include <tbb/global_control.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include "support/catch.hpp"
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
  static thread_local bool inside_tk = false;
  std::array<std::string, 6> faults;
  in_arena([&] {
    tbb::task_group tasks;
    for (std::string& fault : faults) {
      tasks.run([&] {
        if (inside_tk) fault = "a host's task ran inside a call. ";
        const Trial trial(make_call(large_recipe()));
        inside_tk = true;
        for (int round = 0; round < 4; ++round) fault += trial.faults();
        inside_tk = false;
      });
    }
    tasks.wait();
  });
  for (const std::string& fault : faults) CHECK(fault == "");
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
