// A prepared call is one block of memory: its state, copies of its tensors, and a copy of its program.
#include "ops/prepared.hpp"

#include <cinttypes>
#include <new>

#include "ops/c_api.hpp"
#include "ops/call.hpp"

using namespace tk;
using namespace ops;
using detail::PreparedAccess;
using detail::PreparedState;

struct tk::detail::PreparedState {
  Allocator allocator;
  std::size_t block_bytes;
  void (*run)(const void* program, Run& run);
  const void* program;
  Signature signature;
};

namespace {

bool check_count(const PreparedState* state, const void* data, int64_t count, Status& status) {
  if (state != nullptr && count == state->signature.count && data != nullptr) return true;
  if (state == nullptr)
    return Checks("prepared_run", status).fail(StatusCode::invalid_argument, "the prepared call is empty");
  const Checks check(state->signature.op, status);
  if (count == state->signature.count) return check.fail(StatusCode::invalid_argument, "data is null");
  return check.fail(StatusCode::invalid_argument, "the call was prepared for %d tensors, and is run on %" PRId64,
                    state->signature.count, count);
}

[[gnu::always_inline]] inline void run_prepared(const PreparedState& state, void* const* addresses,
                                                const Options& options, Status& status) {
  Run run(state.signature, options, status);
  if (run.bind(addresses)) state.run(state.program, run);
}

}  // namespace

void Call::keep(const ProgramType& type, const void* program) const {
  constexpr int64_t tensors_at = runtime::round_up(sizeof(PreparedState), alignof(Tensor));
  const int64_t program_at =
      runtime::round_up(tensors_at + signature_.count * int64_t{sizeof(Tensor)}, kernels::cache_line);
  const int64_t bytes = program_at + type.bytes;
  if (options_.scratch_query != nullptr) {
    *options_.scratch_query = static_cast<std::size_t>(bytes + kernels::cache_line);
    return;
  }
  const Allocator allocator = runtime::allocator_or_default(options_.allocator);
  auto* const block = static_cast<std::byte*>(runtime::allocate_block(allocator, bytes));
  if (block == nullptr) {
    fail_for_memory(*this, bytes);
    return;
  }
  auto* const state = new (block)
      PreparedState{allocator, static_cast<std::size_t>(bytes), type.run, block + program_at, Signature(op())};
  state->signature.outputs = signature_.outputs;
  for (int& i = state->signature.count; i < signature_.count; ++i)
    state->signature.tensors[i] = new (block + tensors_at + i * sizeof(Tensor)) Tensor(*signature_.tensors[i]);
  type.copy(program, block + program_at);
  *options_.prepare = Prepared();
  PreparedAccess::state(*options_.prepare) = state;
}

bool PreparedAccess::read(const PreparedState& state, const Address* given, void** addresses, Status& status) {
  const Checks check(state.signature.op, status);
  for (int i = 0; i < state.signature.count; ++i) {
    const Tensor& tensor = *state.signature.tensors[i];
    if (given[i].is_const_ && tensor.role == Role::output)
      return check.fail(StatusCode::invalid_argument, "%s is written, and its pointer is to const", tensor.name);
    if (given[i].has_dtype_ && given[i].dtype_ != tensor.dtype) {
      return check.fail(StatusCode::dtype_mismatch, "%s was prepared as %s, and its pointer is to %s", tensor.name,
                        name_of(tensor.dtype), name_of(given[i].dtype_));
    }
    addresses[i] = const_cast<void*>(given[i].data_);
  }
  return true;
}

Prepared::~Prepared() {
  if (state_ == nullptr) return;
  const Allocator allocator = state_->allocator;
  allocator.deallocate(allocator.context, state_, state_->block_bytes, kernels::cache_line);
}

Status Prepared::run(List<Address> tensors, const Options& options) const noexcept {
  Status status;
  void* addresses[most_tensors];
  if (check_count(state_, tensors.data(), static_cast<int64_t>(tensors.size()), status) &&
      PreparedAccess::read(*state_, tensors.data(), addresses, status) &&
      check_run_options(Checks(state_->signature.op, status), options)) {
    run_prepared(*state_, addresses, options, status);
  }
  return status;
}

tk_status tk_prepared_run(const tk_prepared* prepared, void* const* data, int32_t count, const tk_options* options) {
  const auto* const state = reinterpret_cast<const PreparedState*>(prepared);
  Status status;
  if (!check_count(state, data, count, status)) return keep_error(status);
  if (options == nullptr) {
    run_prepared(*state, data, {}, status);
  } else {
    const Checks check(state->signature.op, status);
    Options read;
    tk_prepared** ignored = nullptr;
    if (read_options(check, options, read, ignored) && check_run_options(check, read))
      run_prepared(*state, data, read, status);
  }
  return to_c(status);
}

void tk_prepared_destroy(tk_prepared* prepared) {
  Prepared owner;
  PreparedAccess::state(owner) = reinterpret_cast<PreparedState*>(prepared);
}
