#include "support/trial.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/reference.hpp"

namespace tk::test {
namespace {

/// Replaces each NaN among `components` with one fixed NaN.
void level_nans(DType dtype, const std::vector<std::byte*>& components) {
  const DType part = component_of(dtype);
  for (std::byte* at : components) {
    if (std::isnan(load_real(part, at))) store_real(part, at, not_a_number);
  }
}

/// Says which output element holds the byte at `wrong`, whose right value is at `right`.
std::string explain(const Call& call, const std::byte* wrong, const std::byte* right) {
  std::string text = "a byte outside the outputs changed";
  const auto search = [&](const char* name, const Tensor& output) {
    for_each_position(output.shape, [&](const Shape& position) {
      const std::byte* element = output.at(position);
      if (wrong < element || wrong >= element + size_of(output.dtype)) return;
      text = name + to_string(position) + " is " + to_string(load(output.dtype, element)) + ", not " +
             to_string(load(output.dtype, right - (wrong - element)));
    });
  };
  search("self", call.self);
  if (has_arg(call)) search("arg", call.arg);
  if (call.logsumexp) search("logsumexp", *call.logsumexp);
  return text;
}

}  // namespace

Trial::Trial(Call call) : call_(std::move(call)), expected_code_(reference::check(call_)) {
  for (const Tensor* tensor : tensors_of(call_)) {
    std::byte* const data = tensor->memory.block.get();
    if (std::any_of(blocks_.begin(), blocks_.end(), [&](const Block& block) { return block.data == data; })) continue;
    blocks_.push_back({data, {data, data + tensor->memory.size}, {}});
  }
  if (expected_code_ != StatusCode::ok) return;
  free_nans_ = reference::apply(call_);
  level_nans(call_.self.dtype, free_nans_);
  for (Block& block : blocks_) block.after.assign(block.data, block.data + block.before.size());
  restore();
}

std::string Trial::faults(const Host& host) const { return judge(run(call_, host)); }

std::string Trial::judge(const Status& status, bool may_run_out) const {
  const bool valid = expected_code_ == StatusCode::ok;
  const bool ran_out = status.code() == StatusCode::out_of_memory;
  std::string fault;
  if (status.ok() && !valid) {
    fault = "accepted, in place of status " + std::to_string(static_cast<int>(expected_code_));
  } else if (ran_out ? !may_run_out : valid && !status.ok()) {
    fault = std::string("refused: ") + status.message();
  } else if (status.ok() != (*status.message() == '\0')) {
    fault = "only a failure has a message, and it always does";
  } else {
    fault = first_difference(status.ok());
  }
  restore();
  return fault.empty() ? fault : fault + "\nin " + to_string(call_);
}

std::string Trial::first_difference(bool written) const {
  if (written) level_nans(call_.self.dtype, free_nans_);
  for (const Block& block : blocks_) {
    const std::vector<std::byte>& expected = written ? block.after : block.before;
    if (std::equal(expected.begin(), expected.end(), block.data)) continue;
    if (!written) return "failed, and yet wrote";
    const auto [right, wrong] = std::mismatch(expected.begin(), expected.end(), block.data);
    return explain(call_, wrong, &*right);
  }
  return {};
}

void Trial::restore() const {
  for (const Block& block : blocks_) std::copy(block.before.begin(), block.before.end(), block.data);
}

}  // namespace tk::test
