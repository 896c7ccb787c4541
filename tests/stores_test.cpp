// A call stores only to the elements that it names, so that others may update the rest of the tensor meanwhile.
#include <algorithm>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include <tk/tk.hpp>

#include "support/catch.hpp"
#include "support/generate.hpp"
#include "support/system.hpp"
#include "support/tuning.hpp"

namespace tk::test::stores {
namespace {

/// A call along the first axis of a row-major `self`, which names no slice but those for which `may_name` holds.
template <class MayName>
Call call_within(Random& random, std::int64_t size, MayName may_name) {
  Recipe recipe{
      .op = random.pick({Op::scatter_reduce, Op::scatter_reduce, Op::scatter_reduce, Op::scatter,
                         Op::scatter_arg_reduce, Op::index_fill, Op::plan_reduce, Op::masked_fill, Op::masked_scatter}),
      .dtype = random.pick({f32, f32, f16, f64, i8, i32}),
      .shape = {size, random.pick({1, 1, 3, 8})},
      .count = 400,
      .reduce = random.pick(all_reductions),
      .include_self = !random.one_in(3)};
  recipe.form = takes_mask(recipe.op) || random.one_in(4) ? Form::elementwise : Form::broadcast;
  if (!supports(recipe.op, recipe.dtype, recipe.reduce)) recipe.reduce = Reduce::amax;
  Call call = make_call(recipe, random);
  if (takes_mask(call.op)) {
    call.src = call.op == Op::masked_fill ? call.src : random_tensor(recipe.dtype, recipe.shape, false, false, random);
    for_each_position(call.mask.shape, [&](const Shape& at) {
      *call.mask.at(at) = static_cast<std::byte>(may_name(at[0]) && !random.one_in(9));
    });
    return call;
  }
  Shape allowed;
  for (std::int64_t key = 0; key < size; ++key) {
    if (may_name(key)) allowed.push_back(key);
  }
  const bool is_sorted = random.one_in(2);
  for_each_position(call.index.shape, [&](const Shape& at) {
    store_integer(i64, call.index.at(at),
                  is_sorted ? allowed[at[0] * allowed.rank() / recipe.count] : random.pick(allowed));
  });
  return call;
}

void check_that_all_ran(StrategyCounts& ran) {
  for (const Strategy* strategy : strategies::scatters) {
    CAPTURE(strategy->name);
    CHECK(ran[strategy->name] > 0);
  }
}

TEST_CASE("no strategy stores to a read-only page that holds no named element, even in the middle of a vector") {
  StrategyCounts ran;
  const Stripes pages = mapped_stripes(1, 128 << 10);
  const std::int64_t half = pages.size / 2;
  for (std::uint64_t seed = 0; seed < 120; ++seed) {
    Random random(seed);
    CAPTURE(seed);
    const std::int64_t writable = 45 + random.below(50);
    Call call = call_within(random, 150, [&](std::int64_t key) { return key < writable; });
    const Tensor original = call.self;
    call.self = original.placed_in(pages.memory, half - writable * original.shape[1] * width_of(original.dtype));
    assign(call.self, original);
    REQUIRE(faults_of_every_strategy(small_machine(random), random, ran, [&](const Tuning& tuning) {
              TestExecutor executor(TestExecutor::Kind::shuffled, 3);
              set_read_only(pages.memory.block.get() + half, half, true);
              const Status status = run(call, {.executor = executor.get(), .tuning = &tuning});
              set_read_only(pages.memory.block.get() + half, half, false);
              return std::string(status.message());
            }) == "");
  }
  check_that_all_ran(ran);
}

// ThreadSanitizer reports a store to any of them, whenever the reader happens to run.
TEST_CASE("no strategy stores to the slices between its own, which another thread is reading", "[threads]") {
  StrategyCounts ran;
  for (std::uint64_t seed = 0; seed < 80; ++seed) {
    Random random(seed);
    CAPTURE(seed);
    const Call call = call_within(random, 100, [](std::int64_t key) { return key % 2 == 0; });
    const auto read_others = [&] {
      std::string bytes;
      const auto row = static_cast<std::size_t>(call.self.shape[1] * width_of(call.self.dtype));
      for (std::int64_t key = 1; key < 100; key += 2)
        bytes.append(reinterpret_cast<const char*>(call.self.at({key, 0})), row);
      return bytes;
    };
    const std::string before = read_others();
    REQUIRE(faults_of_every_strategy(small_machine(random), random, ran, [&](const Tuning& tuning) {
              TestExecutor executor(TestExecutor::Kind::shuffled, 3);
              std::string seen;
              std::thread reader([&] { seen = read_others(); });
              const Status status = run(call, {.executor = executor.get(), .tuning = &tuning});
              reader.join();
              return std::string(seen == before ? status.message() : "the reader saw a change");
            }) == "");
  }
  check_that_all_ran(ran);
}

TEST_CASE("two threads that add into their own halves of one table keep all their sums", "[threads][neighbours]") {
  constexpr std::int64_t rows = 80'000;
  constexpr int calls = 40;
  std::vector<float> table(std::size_t{2000} * 4);
  const std::vector<float> ones(rows * 4, 1);
  const auto add = [&](std::int64_t first) {
    std::vector<std::int64_t> index(rows);
    for (std::int64_t i = 0; std::int64_t & key : index) key = first + i++ * 7 % 1000;
    const Tuning tuning{.strategy = &strategies::staged};
    for (int call = 0; call < calls; ++call) {
      static_cast<void>(index_reduce({table.data(), {2000, 4}}, 0, {index.data(), {rows}}, {ones.data(), {rows, 4}},
                                     Reduce::sum, true,
                                     {.max_threads = 1, .tuning = call % 2 == 0 ? &tuning : nullptr}));
    }
  };
  std::thread neighbour(add, 1000);
  add(0);
  neighbour.join();
  constexpr std::int64_t each = calls * rows / 1000;
  CHECK(std::count(table.begin(), table.end(), static_cast<float>(each)) == std::ssize(table));
}

}  // namespace
}  // namespace tk::test::stores
