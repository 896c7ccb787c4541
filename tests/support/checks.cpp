#include "support/checks.hpp"

#include <algorithm>
#include <utility>

#include "support/hosts.hpp"
#include "support/reference.hpp"

namespace tk::test {
namespace {

std::string name_of(StatusCode code) {
  constexpr std::array names = {"ok",           "invalid_argument",   "shape_mismatch",     "dtype_mismatch",
                                "unsupported",  "index_out_of_range", "value_out_of_range", "overlap",
                                "out_of_memory"};
  return names.at(static_cast<std::size_t>(code));
}

/// What the scratch of a valid call may be in proportion to.
std::int64_t cost_of(Call call) {
  reference::normalise(call);
  // These may copy all of an input that lies in an output, however little of it they read.
  std::int64_t copied = 0;
  if (infers_output(call.op) || call.op == Op::masked_scatter) {
    for (const Tensor* input : {&call.src, &call.by_destination}) {
      const std::shared_ptr<std::byte>& block = input->memory.block;
      if (block != nullptr && (block == call.self.memory.block || block == call.arg.memory.block))
        copied += input->shape.product();
    }
  }
  if (!takes_index(call.op)) return call.self.shape.product() + copied;
  const std::int64_t indices = call.index.shape.product();
  std::int64_t moved = indices;
  if (takes_tuples(call.op) || takes_index_list(call.op))
    moved = (gathers(call.op) ? call.self : call.src).shape.product();
  if (takes_slices(call.op)) {
    const std::int64_t slices = call.from_offsets ? reference::updates_in_plan(call) : indices;
    moved = std::max(slices, call.self.shape.with(call.dim, slices).product());
  }
  if (call.logsumexp) moved += call.logsumexp->shape.product();
  if (has_arg(call) || call.op == Op::plan_aggregate || call.op == Op::plan_logsumexp)
    moved += call.self.shape.product();
  return std::max(indices, moved + copied);
}

/// The errors that dtypes and shapes alone decide.
bool is_static(const Call& call, StatusCode code) {
  const bool hangs_on_data = call.sources || call.from_offsets || call.op == Op::masked_scatter;
  if (hangs_on_data && code == StatusCode::shape_mismatch) return false;
  return code == StatusCode::shape_mismatch || code == StatusCode::dtype_mismatch || code == StatusCode::unsupported ||
         code == StatusCode::value_out_of_range;
}

}  // namespace

std::string outcome(const Call& call) {
  const Trial trial(call);
  std::string text = name_of(trial.expected_code());
  for (const Api api : {Api::cpp, Api::c}) {
    if (api == Api::cpp && !fits_cpp_api(call)) continue;
    const Status status = run(call, {.api = api});
    if (status.ok()) {
      text = values_of(call.self);
      if (has_arg(call)) text += " arg " + values_of(call.arg);
      if (call.logsumexp) text += " logsumexp " + values_of(*call.logsumexp);
    }
    if (std::string fault = trial.judge(status); !fault.empty()) return fault;
    if (status.code() != trial.expected_code()) return name_of(status.code()) + ": " + status.message();
  }
  return text;
}

std::string faults_on_any_host(const Trial& trial, Random& random) {
  const Call& call = trial.call();
  const Api api = fits_cpp_api(call) && random.one_in(2) ? Api::cpp : Api::c;
  const bool prepared = random.one_in(2);  // on many threads; on one it is the other way
  if (std::string fault = trial.faults({.max_threads = 1, .api = api, .prepared = !prepared}); !fault.empty())
    return (prepared ? "one thread: " : "one thread, prepared: ") + fault;

  const std::int32_t concurrency = random.pick({2, 3, 4, 7, 16, 100});
  const std::int32_t cap = random.pick({0, 0, 0, 2, 5});
  const std::string setting =
      std::to_string(concurrency) + " threads, capped at " + std::to_string(cap) + (prepared ? ", prepared: " : ": ");
  TestExecutor executor(TestExecutor::Kind::shuffled, concurrency);
  TestAllocator allocator;
  Host host{
      .max_threads = cap, .executor = executor.get(), .allocator = allocator.get(), .api = api, .prepared = prepared};
  std::string fault = trial.faults(host);
  if (!fault.empty()) return setting + fault;
  fault = allocator.faults();
  if (executor.widest_run() > (cap == 0 ? concurrency : std::min(cap, concurrency))) fault += "too many tasks. ";
  const bool valid = trial.expected_code() == StatusCode::ok;
  if (valid && allocator.peak_bytes() > static_cast<std::size_t>((1 << 20) + 128 * cost_of(call)))
    fault += "too much scratch. ";
  if (!fault.empty()) return setting + fault + "\nin " + to_string(call);
  if (allocator.requests() == 0) return {};

  TestAllocator failing(random.below(allocator.requests()), forever);
  host.allocator = failing.get();
  fault = trial.judge(run(call, host), /*may_run_out=*/true);
  fault += failing.faults();
  return fault.empty() ? fault : "short of memory, " + setting + fault;
}

std::string small_call_faults(const Trial& trial) {
  const Call& call = trial.call();
  if (cost_of(call) > 256) return {};
  TestExecutor executor(TestExecutor::Kind::shuffled, 8);
  TestAllocator allocator;
  std::string fault = trial.faults({0, executor.get(), allocator.get()});
  if (allocator.requests() > (takes_plan(call.op) ? 1 : 0)) fault += "a small call allocated. ";
  if (executor.widest_run() > 0) fault += "a small call woke threads. ";
  return fault.empty() ? fault : fault + "\nin " + to_string(call);
}

std::string faults_short_of_memory(const Trial& trial, const detail::Tuning* tuning) {
  TestExecutor executor(TestExecutor::Kind::shuffled, 4);
  for (std::int64_t request = 0;; ++request) {
    for (const std::int64_t failures : {std::int64_t{1}, forever}) {
      TestAllocator allocator(request, failures);
      const Status status = run(trial.call(), {0, executor.get(), allocator.get(), Api::cpp, tuning});
      const bool reached = allocator.requests() > request;
      const std::string fault = trial.judge(status, reached) + allocator.faults();
      if (!fault.empty()) return "request " + std::to_string(request) + " failed: " + fault;
      if (!reached) return {};
    }
  }
}

std::string faults_beside_guard_pages(const Call& call, const detail::Tuning* tuning) {
  TestExecutor executor(TestExecutor::Kind::shuffled, 3);
  Call guarded = call;
  // Kept from call to call while they are about the right size, since mapping is slow under an emulator.
  static std::array<Memory, 8> regions;
  Memory* region = regions.data();
  for (Tensor* tensor : tensors_of(guarded)) {
    const std::int64_t spare = region->size - tensor->footprint();
    if (spare <= 0 || spare > 16384) *region = mapped_memory(tensor->footprint() + 1);
    tensor->memory = *region++;
  }
  std::string faults;
  for (const bool at_end : {false, true}) {
    Call original = call;
    std::size_t next = 0;
    for (Tensor* tensor : tensors_of(guarded)) {
      *tensor = tensor->placed_in(tensor->memory, at_end ? tensor->memory.size - tensor->footprint() : 0);
      assign(*tensor, *tensors_of(original)[next++]);
    }
    faults += Trial(guarded).faults({.executor = executor.get(), .tuning = tuning});
  }
  return faults;
}

std::string inference_faults(const Trial& trial) {
  Call call = trial.call();
  if (!fits_cpp_api(call)) return {};
  const auto complaint = [&](const char* what) { return what + ("\nin " + to_string(call)); };
  const infer::Result result = infer_result(call);

  if (trial.expected_code() != StatusCode::ok) {
    if (!result.status.ok() || !is_static(call, trial.expected_code())) return {};
    // Inference is not told of these outputs, which may be the very thing that is wrong.
    if (infers_output(call.op) || has_arg(call)) return {};
    return complaint("inference accepts what the operator refuses");
  }

  if (!result.status.ok()) return complaint(result.status.message());
  const bool may_lack_axes = infers_output(call.op) && (call.self.shape.product() == 1 || call.index.rank() == 0);
  const bool same_shape = result.shape == Dims(call.self.shape) || may_lack_axes;
  if (result.dtype != call.self.dtype || !same_shape ||
      result.bytes != call.self.shape.product() * width_of(call.self.dtype)) {
    return complaint("inference gives another result");
  }
  for (Tensor* tensor : tensors_of(call)) {
    for (std::int64_t& extent : tensor->shape) {
      const std::int64_t known = std::exchange(extent, unknown_extent);
      if (const Status status = infer_result(call).status; !status.ok()) return complaint(status.message());
      extent = known;
    }
  }
  return {};
}

}  // namespace tk::test
