// Every strategy that supports a call must give the reference's result. The calls are small, so they run on machines
// with tiny caches, where they take the paths of huge ones.
#include <cstdint>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/generate.hpp"
#include "support/system.hpp"
#include "support/tuning.hpp"

namespace tk::test {
namespace {

/// Makes `count` random calls, half of them scatter_reduce, which has the most paths.
StrategyCounts check_random_calls(std::uint64_t count, bool spoiled,
                                  std::string (*faults_of)(const Trial& trial, const Tuning& tuning)) {
  StrategyCounts ran;
  for (std::uint64_t seed = 0; seed < random_cases(count); ++seed) {
    Random random(seed);
    const Op op = seed % 2 == 0 ? Op::scatter_reduce : random.pick(all_ops);
    CAPTURE(seed);
    Call call = random_call(op, random.pick({100, 600, 1200, 3000}), random);
    if (spoiled) spoil(call, random);
    if (!fits_cpp_api(call)) continue;
    const Trial trial(call);
    REQUIRE(faults_of_every_strategy(small_machine(random), random, ran,
                                     [&](const Tuning& tuning) { return faults_of(trial, tuning); }) == "");
  }
  return ran;
}

std::string faults_in_any_order(const Trial& trial, const Tuning& tuning) {
  TestExecutor executor(TestExecutor::Kind::shuffled, 100);
  TestAllocator allocator;
  const std::string fault = trial.faults(
      {.executor = executor.get(), .allocator = allocator.get(), .tuning = &tuning, .prepared = tuning.tasks % 2 != 0});
  return fault + allocator.faults();
}

/// A copy of `tensor` with an inaccessible page between the slices along one of its axes, if it has a short one.
Tensor with_pages_between(const Tensor& tensor, Random& random) {
  constexpr std::int64_t most_slices = 40;
  Shape axes;
  for (std::int64_t axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.shape[axis] > 1 && tensor.shape[axis] <= most_slices && tensor.strides[axis] != 0) axes.push_back(axis);
  }
  if (axes.empty() || tensor.empty()) return tensor;
  const std::int64_t axis = random.one_in(2) ? axes[0] : random.pick(axes);
  const std::int64_t slice_bytes = tensor.as_strided(tensor.shape.with(axis, 1), tensor.strides).footprint();
  const Stripes stripes = mapped_stripes(tensor.shape[axis], slice_bytes);
  const std::int64_t stride = stripes.pitch / width_of(tensor.dtype) * random.pick({1, 1, -1});
  Tensor spread = tensor.as_strided(tensor.shape, tensor.strides.with(axis, stride))
                      .placed_in(stripes.memory, random.one_in(2) ? stripes.size - slice_bytes : 0);
  assign(spread, tensor);
  return spread;
}

/// Runs every strategy on copies of the call's tensors that have inaccessible pages between their rows.
std::string faults_with_pages_between(Call call, Random& random, StrategyCounts& ran) {
  const Trial trial(call);
  Call spread = call;
  const std::vector<Tensor*> originals = tensors_of(call);
  const std::vector<Tensor*> copies = tensors_of(spread);
  for (Tensor* tensor : copies) *tensor = with_pages_between(*tensor, random);
  const auto for_each_output = [&](auto visit) {
    for (std::size_t i = 0; i < copies.size(); ++i) {
      if (originals[i] == &call.self || originals[i] == &call.arg ||
          (call.logsumexp && originals[i] == &*call.logsumexp))
        visit(*originals[i], *copies[i]);
    }
  };
  return faults_of_every_strategy(small_machine(random), random, ran, [&](const Tuning& tuning) {
    TestExecutor executor(TestExecutor::Kind::shuffled, 5);
    for_each_output([](const Tensor& original, const Tensor& copy) { assign(copy, original); });
    const Status status = run(spread, {.executor = executor.get(), .tuning = &tuning});
    for_each_output([](const Tensor& original, const Tensor& copy) { assign(original, copy); });
    return trial.judge(status);
  });
}

TEST_CASE("there may be more tasks than elements") {
  Random random(1);
  StrategyCounts ran;
  for (const Op op : all_ops) {
    for (const DType dtype : {f64, DType::complex128}) {
      const Recipe recipe{
          .op = op, .dtype = dtype, .shape = {13}, .count = 7, .reduce = dtype == f64 ? Reduce::amax : Reduce::sum};
      if (!supports(op, dtype, recipe.reduce)) continue;
      const Trial trial(make_call(recipe));
      CHECK(faults_of_every_strategy({.machine = {32, 32, 32, 1}}, random, ran,
                                     [&](const Tuning& tuning) { return faults_in_any_order(trial, tuning); }) == "");
    }
  }
}

TEST_CASE("every strategy on random calls", "[random]") {
  StrategyCounts ran = check_random_calls(2400, false, faults_in_any_order);
  for (const Strategy* strategy : strategies::scatters) {
    CAPTURE(strategy->name);
    CHECK(ran[strategy->name] > 0);
  }
  CHECK(ran[strategies::gathered.name] > 0);
}

TEST_CASE("every loop on random calls", "[random]") {
  StrategyCounts ran;
  for (std::uint64_t seed = 0; seed < random_cases(500); ++seed) {
    Random random(seed);
    CAPTURE(seed);
    const Op op = random.pick({Op::scatter, Op::scatter_reduce, Op::scatter_arg_reduce, Op::gather, Op::index_fill,
                               Op::index_copy, Op::index_reduce, Op::index_reduce, Op::index_select});
    const Trial trial(random_call(op, random.pick({60, 400}), random));
    Watched watched;
    Tuning tuning = watched.through(small_machine(random));
    tuning.strategy = random.pick({&strategies::direct, &strategies::accumulated, &strategies::staged});
    for (const strategies::Loop& loop : strategies::all_loops()) {
      CAPTURE(loop.name);
      tuning.loop = &loop;
      REQUIRE(faults_in_any_order(trial, tuning) == "");
      ran[loop.name] += int{watched.decision.loop == &loop};
    }
  }
  for (const auto& [name, runs] : ran) {
    CAPTURE(name);
    const bool is_left_out =
        name.starts_with("narrow_") || name == "plain_rows" || name == "dense_lines" || name == "sieved_lines";
    // These take so few random calls that they have tests of their own.
    if (name == "byte_lookup" || name == "arg_rows" || name.starts_with("converted_")) continue;
    CHECK((runs == 0) == (is_left_out && runs_fallback()));
  }
}

TEST_CASE("every strategy on random calls with one thing changed", "[random]") {
  check_random_calls(600, true, faults_in_any_order);
}

TEST_CASE("every strategy with each task on a thread of its own", "[random][threads]") {
  check_random_calls(150, false, [](const Trial& trial, const Tuning& tuning) {
    TestExecutor executor(TestExecutor::Kind::threads, 3);
    return trial.faults({.executor = executor.get(), .tuning = &tuning});
  });
}

TEST_CASE("every strategy with allocation failing at each request in turn", "[random]") {
  check_random_calls(150, false,
                     [](const Trial& trial, const Tuning& tuning) { return faults_short_of_memory(trial, &tuning); });
}

TEST_CASE("every strategy against unmapped pages", "[random]") {
  check_random_calls(150, false, [](const Trial& trial, const Tuning& tuning) {
    return faults_beside_guard_pages(trial.call(), &tuning);
  });
}

TEST_CASE("every strategy with unmapped pages between the rows of each tensor", "[random]") {
  StrategyCounts ran;
  for (std::uint64_t seed = 0; seed < random_cases(300); ++seed) {
    Random random(seed);
    CAPTURE(seed);
    const Call call = make_call(random_recipe(all_ops.at(seed % all_ops.size()), 800, random), random);
    if (fits_cpp_api(call)) REQUIRE(faults_with_pages_between(call, random, ran) == "");
  }
}

// Tuples become keys into one axis, which runs through the pages between the rows too.
TEST_CASE("every strategy of scatter_nd keeps off the unmapped pages between the rows that it indexes") {
  Random random(1);
  StrategyCounts ran;
  for (const Shape& shape : {Shape{3, 50}, Shape{4, 41, 3}}) {
    for (const DType dtype : {f32, f16}) {
      for (const Reduce reduce : {Reduce::sum, Reduce::mean, Reduce::amax}) {
        for (const Op op : {Op::scatter_nd, Op::scatter_nd_reduce, Op::scatter_nd_reduce}) {
          const Recipe recipe{.op = op,
                              .dtype = dtype,
                              .shape = shape,
                              .dim = 1,
                              .count = 400,
                              .reduce = reduce,
                              .include_self = random.one_in(2)};
          REQUIRE(faults_with_pages_between(make_call(recipe, random), random, ran) == "");
        }
      }
    }
  }
  CHECK(ran[strategies::partitioned.name] > 0);
}

TEST_CASE("no strategy writes before it has met a bad key at the very end of the index") {
  Random random(1);
  for (const Shape& shape : {Shape{40}, Shape{40, 3}, Shape{3, 40}, Shape{2, 40, 3}}) {
    for (const DType dtype : {f32, f16, i32}) {
      for (const Op op : {Op::scatter, Op::scatter_reduce, Op::scatter_arg_reduce}) {
        const std::int64_t dim = shape[0] == 40 ? 0 : 1;
        const Call call = make_call({.op = op,
                                     .dtype = dtype,
                                     .shape = shape,
                                     .dim = dim,
                                     .count = 700,
                                     .pattern = random.pick({Pattern::uniform, Pattern::sorted}),
                                     .form = dim == 0 ? Form::broadcast : Form::elementwise,
                                     .reduce = Reduce::amax,
                                     .include_self = random.one_in(2)});
        Shape last = call.index.shape;
        for (std::int64_t& coordinate : last) --coordinate;
        store_integer(i64, call.index.at(last), random.pick<std::int64_t>({40, -41, INT64_MIN, INT64_MAX}));
        const Trial trial(call);
        REQUIRE(trial.expected_code() == StatusCode::index_out_of_range);
        for (const Strategy* strategy : strategies::scatters) {
          for (const std::int64_t tasks : {1, 3}) {
            CAPTURE(strategy->name, tasks);
            const Tuning tuning{.machine = {256, 256, 1024, 100}, .strategy = strategy, .tasks = tasks};
            REQUIRE(faults_in_any_order(trial, tuning) == "");
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace tk::test
