#include "ops/c_api.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstddef>
#include <cstring>
#include <utility>

#include <tk/dlpack.hpp>
#include <tk/isa.hpp>

#include "ops/call.hpp"
#include "ops/prepared.hpp"

namespace tk::ops {
namespace {

static_assert(TK_OUT_OF_MEMORY == static_cast<int>(StatusCode::out_of_memory));
static_assert(TK_REDUCE_AMIN == static_cast<int>(Reduce::amin));
static_assert(TK_INDEX_WRAP_OR_DROP == static_cast<int>(IndexPolicy::wrap_or_drop));
static_assert(TK_ROUND_TRUNC == static_cast<int>(MeanRounding::trunc));

thread_local char last_error[sizeof(Status)];

/// The size of `tk_options` in release 0.1, which the binaries built then pass for ever.
constexpr std::size_t first_options_size = offsetof(tk_options, allocator) + sizeof(void*);

/// They name no device, so every operator refuses them, and then tells them apart by their addresses.
constexpr DLTensor stand_ins[2] = {};
constexpr const DLTensor* for_unknown_version = &stand_ins[0];
constexpr const DLTensor* for_read_only = &stand_ins[1];

[[gnu::noinline]] void invoke_to_prepare(const char* op, Options& options, tk_prepared** into, Status& status,
                                         void (*body)(void*, Call&), void* context) {
  Prepared prepared;
  options.prepare = &prepared;
  Call call(op, Language::c, options, status);
  body(context, call);
  if (!prepared.empty())
    *into = reinterpret_cast<tk_prepared*>(std::exchange(detail::PreparedAccess::state(prepared), nullptr));
}

/// A run ignores the flags, so they are read apart from the rest.
bool read_flags(const Checks& check, const tk_options* given, Options& options) {
  const std::uint64_t flags = given->struct_size >= sizeof(tk_options) ? given->flags : 0;
  options.convert = (flags & TK_FLAG_CONVERT) != 0;
  return flags <= TK_FLAG_CONVERT ||
         check.fail(StatusCode::invalid_argument, "flags = 0x%" PRIx64 " has an unknown bit", flags);
}

}  // namespace

/// The caller's struct may come from an older or a newer release. Fields that it lacks are zero, and those that this
/// release lacks must be. It comes by pointer, since a reference would let the compiler load fields past its end.
bool read_options(const Checks& check, const tk_options* given, Options& options, tk_prepared**& prepare) {
  const auto* const bytes = reinterpret_cast<const unsigned char*>(given);
  const std::uint32_t size = given->struct_size;
  if (size < first_options_size) {
    return check.fail(StatusCode::invalid_argument,
                      "options has struct_size = %u, below %zu: start from TK_OPTIONS_INIT", size, first_options_size);
  }
  // Rounded down, so that no size yields half a field.
  const std::size_t known = size >= sizeof(tk_options)
                                ? sizeof(tk_options)
                                : std::min(size / sizeof(void*) * sizeof(void*), offsetof(tk_options, flags));
  if (size != known && std::any_of(bytes + known, bytes + size, [](unsigned char byte) { return byte != 0; })) {
    return check.fail(StatusCode::invalid_argument, "options sets a field past the %zu bytes that this release knows",
                      known);
  }
  options = {given->max_threads, IndexPolicy{given->index_policy}, MeanRounding{given->mean_rounding}, given->executor,
             given->allocator};
  if (known > offsetof(tk_options, scratch_query)) options.scratch_query = given->scratch_query;
  prepare = known > offsetof(tk_options, prepare) ? given->prepare : nullptr;
  return true;
}

tk_status keep_error(const Status& status) {
  std::memcpy(last_error, status.message(), std::strlen(status.message()) + 1);
  return static_cast<tk_status>(status.code());
}

detail::Defect defect_of_stand_in(const DLTensor* tensor, detail::Defect defect) {
  return tensor == for_unknown_version ? detail::unknown_dlpack_version
         : tensor == for_read_only     ? read_only_output
                                       : defect;
}

tk_status invoke(const char* op, const tk_options* given, void (*body)(void* context, Call& call), void* context) {
  Status status;
  Options options;
  Call call(op, Language::c, options, status);
  tk_prepared** prepare = nullptr;
  if (given == nullptr ||
      (read_options(call, given, options, prepare) && read_flags(call, given, options) && check_options(call, options)))
    prepare == nullptr ? body(context, call) : invoke_to_prepare(op, options, prepare, status, body, context);
  return to_c(status);
}

}  // namespace tk::ops

const DLTensor* tk_input(const DLManagedTensorVersioned* tensor) {
  if (tensor == nullptr) return nullptr;
  const tk::detail::Versioned versioned(*tensor);
  return versioned.major_version() == 1 ? &versioned.tensor() : tk::ops::for_unknown_version;
}

const DLTensor* tk_output(const DLManagedTensorVersioned* tensor) {
  const DLTensor* const input = tk_input(tensor);
  if (input == nullptr || input == tk::ops::for_unknown_version) return input;
  return tk::detail::Versioned(*tensor).is_read_only() ? tk::ops::for_read_only : input;
}

const char* tk_last_error(void) { return tk::ops::last_error; }

const char* tk_isa(void) { return tk::isa(); }

uint32_t tk_version(void) {
  return TK_KERNELS_VERSION_MAJOR * 10000 + TK_KERNELS_VERSION_MINOR * 100 + TK_KERNELS_VERSION_PATCH;
}
