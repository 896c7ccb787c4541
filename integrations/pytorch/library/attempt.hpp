// One attempt to serve a call of PyTorch's on tk, and the checks that every operator makes first.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>

#include <ATen/core/Tensor.h>
#include <ATen/native/Resize.h>

#include <tk/copy.hpp>
#include <tk/status.hpp>

#include "host.hpp"

namespace tk_pytorch {

using at::Scalar;
using at::Tensor;

/// What became of a call: tk served it, or else why it went to PyTorch's kernel. docs/pytorch.md explains each.
enum class Outcome : std::uint8_t { served, dtype, empty, memory, value, rounding, layout, argument, refused };

inline constexpr std::array outcome_names = {"served",   "dtype",  "empty",    "shared memory", "value",
                                             "rounding", "layout", "argument", "refused"};

/// tk takes an index of any integer dtype, and PyTorch only these.
inline bool is_index(const Tensor& tensor) {
  return tensor.scalar_type() == at::kLong || tensor.scalar_type() == at::kInt;
}

/// An operator is a chain of conditions that ends in tk's call. The first that fails is the reason to hand it back.
class Attempt : public Host {
 public:
  bool require(bool condition, Outcome otherwise) {
    if (!condition) outcome_ = otherwise;
    return condition;
  }

  bool ran(const tk::Status& status) { return require(status.ok(), Outcome::refused); }

  bool indexes_by(const Tensor& index) { return require(is_index(index), Outcome::dtype); }

  /// For the few operators that take 8-bit floats in PyTorch. The others keep raising its error.
  void accept_float8() { accepts_float8_ = true; }

  /// Whether tk can view the tensor: it has the dtype, and no conjugation or negation is pending.
  bool views(const Tensor& tensor) {
    return require(dtype_of(tensor) && (accepts_float8_ || !at::isFloat8Type(tensor.scalar_type())), Outcome::dtype) &&
           require(tensor.is_cpu() && !tensor.is_conj() && !tensor.is_neg(), Outcome::layout);
  }

  /// Empty tensors stay with PyTorch, whose checks of them differ from operator to operator.
  template <class... Tensors>
  bool takes(const Tensors&... tensors) {
    return ((views(tensors) && require(tensors.numel() > 0, Outcome::empty)) && ...);
  }

  /// tk reads an input as it was before the call, where PyTorch raises an error or reads what it has just written.
  template <class... Inputs>
  bool apart(const Tensor& out, const Inputs&... inputs) {
    return require(!(overlap(out.storage(), inputs.storage()) || ...), Outcome::memory);
  }

  /// Makes `out` a tensor of `sizes`, with the dtype of `self` and apart from every input.
  template <class... Inputs>
  bool prepare_output(Tensor& out, at::IntArrayRef sizes, const Tensor& self, const Inputs&... inputs) {
    if (!takes(self, inputs...)) return false;
    if (!out.defined()) {
      out = new_result(sizes, self.scalar_type());
      return true;
    }
    if (!views(out) || !require(out.scalar_type() == self.scalar_type(), Outcome::dtype)) return false;
    if (!apart(out, self, inputs...)) return false;
    if (out.numel() == 0) at::native::resize_output(out, sizes);
    return require(out.sizes() == sizes, Outcome::argument);
  }

  /// Makes `out` hold the values of `self`, ready for an in-place call that reads `inputs`.
  template <class... Inputs>
  bool start_from_self(Tensor& out, const Tensor& self, const Inputs&... inputs) {
    if (out.is_same(self)) return takes(self, inputs...) && apart(self, inputs...);
    return prepare_output(out, self.sizes(), self, inputs...) &&
           ran(tk::copy(mutable_view(out), view(self), options()));
  }

  /// Makes `out` hold `self` as `call(view, options)` updates it in place. PyTorch checks shapes and dtypes before it
  /// writes to an `out=`, so a scratch query, which moves no data, does that here before the copy.
  template <class Call, class... Inputs>
  bool update(Tensor& out, const Tensor& self, const Call& call, const Inputs&... inputs) {
    if (out.defined() && !out.is_same(self)) {
      std::size_t scratch = 0;
      tk::Options query = options();
      query.scratch_query = &scratch;
      if (!prepare_output(out, self.sizes(), self, inputs...) || !ran(call(mutable_view(out), query))) return false;
    }
    return start_from_self(out, self, inputs...) && ran(call(mutable_view(out), options()));
  }

  Outcome outcome() const { return outcome_; }

 private:
  static bool overlap(const at::Storage& a, const at::Storage& b) {
    const auto starts_before_end_of = [](const at::Storage& first, const at::Storage& second) {
      return std::less<>()(static_cast<const char*>(first.data()),
                           static_cast<const char*>(second.data()) + second.nbytes());
    };
    return starts_before_end_of(a, b) && starts_before_end_of(b, a);
  }

  Outcome outcome_ = Outcome::served;
  bool accepts_float8_ = false;
};

}  // namespace tk_pytorch
