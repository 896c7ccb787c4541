// One run of an operator's program: all that depends on the addresses of its tensors.
#pragma once

#include <cstddef>

#include "ops/checks.hpp"
#include "ops/value.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/context.hpp"

namespace tk::ops {

namespace op = kernels::op;

/// A list of index tensors has the slots from here on.
inline constexpr int list_slot = op::operand_count;
inline constexpr int most_tensors = max_rank + 2;

/// The tensors of a call, in the order of its arguments. Its outputs come first, and a `value` last.
struct Signature {
  explicit Signature(const char* name) : op(name) {}

  const char* op;
  int count = 0;
  int outputs = 0;
  const Tensor* tensors[most_tensors];
};

/// The addresses from a tensor's lowest byte to past its highest.
struct Span {
  Span(const Tensor& tensor, const void* data)
      : begin(reinterpret_cast<std::uintptr_t>(data) + static_cast<std::uintptr_t>(tensor.lowest)),
        end(begin + static_cast<std::uintptr_t>(tensor.length)) {}

  /// For a tensor with elements: whether it takes in the null address, or either end has wrapped round.
  [[nodiscard]] bool wraps() const { return begin - 1 >= end; }
  [[nodiscard]] bool meets(Span other) const { return begin < other.end && other.begin < end; }

  std::uintptr_t begin;
  std::uintptr_t end;
};

inline bool is_misaligned(const Tensor& tensor, const void* data) {
  return (reinterpret_cast<std::uintptr_t>(data) & tensor.misalignment) != 0;
}

class Run : public Checks {
 public:
  Run(const Signature& signature, const Options& options, Status& status)
      : Checks(signature.op, status), context(options), signature_(signature) {}

  /// Takes an address for each tensor, checks them, and converts the value.
  [[nodiscard, gnu::always_inline]] bool bind(void* const* addresses) {
    for (int operand = 0; operand < op::operand_count; ++operand) data[operand] = nullptr;
    const Tensor* tensor = signature_.tensors[0];
    const Span output(*tensor, addresses[0]);
    bool doubts = output.wraps() || is_misaligned(*tensor, addresses[0]) || signature_.outputs != 1;
    data[tensor->slot] = static_cast<std::byte*>(addresses[0]);
    for (int64_t i = 1, count = signature_.count; i < count; ++i) {
      tensor = signature_.tensors[i];
      void* const address = addresses[i];
      data[tensor->slot] = static_cast<std::byte*>(address);
      if (const Span span(*tensor, address); span.wraps() || span.meets(output) || is_misaligned(*tensor, address))
          [[unlikely]] {
        compiler::keep_branches_apart();  // predicted branches take fewer instructions than flags would
        doubts = true;
      }
    }
    return (!doubts || examine_addresses()) && (tensor->role != Role::value || convert_value(*tensor));
  }

  /// Whether the call is a scratch query. It then goes through its usual requests for scratch, but must touch neither
  /// the scratch nor the tensors.
  [[nodiscard]] bool is_query() const { return context.scratch.is_query(); }

  /// Null if the call has no such tensor.
  [[nodiscard]] const Tensor* find(int slot) const;
  [[nodiscard]] const Tensor& tensor(int slot) const { return *find(slot); }

  /// Whether any input lies in the memory of an output.
  [[nodiscard]] bool shares_memory() const { return shares_memory_; }
  [[nodiscard]] bool meets_output(const Tensor& input) const;

  /// Copies an input to scratch in row-major order, and points `input` and its slot at the copy. Broadcast axes stay
  /// broadcast in the copy, except those in `dense`. It returns false if there is no memory, and leaves the status
  /// alone.
  [[nodiscard]] bool snapshot(Tensor& input, runtime::Range dense = {0, 0});
  /// The same if the input meets an output, and it fails if there is no memory. A `value` is a copy already.
  [[nodiscard]] bool keep_apart(Tensor& input) {
    return !shares_memory_ || input.role == Role::value || !meets_output(input) || snapshot(input) || fail_for_memory();
  }

  /// For the last request that scratch refused. Always false.
  bool fail_for_memory() const;

  /// By slot. It is null for an operand that the call lacks, and for no other: a tensor without data gets a stand-in.
  /// A `value` has been converted, and is repeated to fill 16 bytes.
  std::byte* data[list_slot + max_rank];
  runtime::Context context;

 private:
  /// The exact rules, for when the quick test in `bind` has doubts.
  [[gnu::cold]] bool examine_addresses();
  [[nodiscard]] bool convert_value(const Tensor& value);
  [[nodiscard]] bool meet(const Tensor& a, const Tensor& b) const;

  const Signature& signature_;
  bool shares_memory_ = false;
  Value value_;
};

/// What `Call` and `Prepared` need to know of a program's type. A program is a function object that takes a Run. It
/// points to nothing but static data and a plan, so that a copy of it may outlive the call.
struct ProgramType {
  void (*run)(const void* program, Run& run);
  void (*copy)(const void* program, void* to);
  int64_t bytes;
};

/// Always false.
bool fail_for_memory(const Checks& check, int64_t bytes);

}  // namespace tk::ops
