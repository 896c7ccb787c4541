// The kernels that stand in front of PyTorch's, the switch that they obey, and the count of their calls.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include <ATen/core/Tensor.h>
#include <torch/library.h>

#include "agreement.hpp"
#include "attempt.hpp"

namespace tk_pytorch {

/// PyTorch's dispatcher does not expect a kernel to go away under a call, so kernels stay registered and read this.
inline std::atomic<bool> switched_on = false;

/// An operator's calls, by outcome.
using Tally = std::array<std::atomic<std::int64_t>, outcome_names.size()>;

inline std::map<std::string, Tally>& tallies() {
  static auto* const by_operator = new std::map<std::string, Tally>;  // outlives every call, as the kernels do
  return *by_operator;
}

/// When PyTorch's kernel gets its index through `readable_index`. The operator takes (self, dim, index, ...).
enum class MendIndex : std::uint8_t { never, while_on, always };

template <auto function, MendIndex mend = MendIndex::never>
class Route;

/// Registers overloads that try a function on tk and then PyTorch's kernel. That is `at::cpu::<name>`, which bypasses
/// the dispatcher and so does not come back here.
///
/// One function serves all three overloads: `out` is undefined for the functional one, and is `self` for the in-place
/// one. It returns false, with its inputs untouched, for a call that PyTorch's kernel should take.
///
/// The dispatcher stores a kernel's code and its state one after the other, so a call on another thread may meet one
/// kernel's code with the other's state. That is harmless because these kernels, like PyTorch's, have none.
template <class... Args, bool (*function)(Attempt&, Tensor&, const Tensor&, Args...), MendIndex mend>
class Route<function, mend> {
 public:
  /// Calls are counted under `name`. ATen's own name may differ.
  Route(torch::Library& library, const std::string& name, const char* aten_name = nullptr)
      : library_(library), name_(aten_name != nullptr ? aten_name : name) {
    tally = &tallies()[name];
  }

  template <Tensor (*stock)(const Tensor&, Args...)>
  Route& functional(const std::string& overload) {
    return add(overload, TORCH_FN(functional_kernel<stock>));
  }

  template <Tensor& (*stock)(Tensor&, Args...)>
  Route& in_place(const std::string& overload) {
    return add("_" + overload, TORCH_FN(in_place_kernel<stock>));
  }

  template <Tensor& (*stock)(const Tensor&, Args..., Tensor&)>
  Route& out(const std::string& overload) {
    return add(overload, TORCH_FN(out_kernel<stock>));
  }

 private:
  template <auto stock>
  static Tensor functional_kernel(const Tensor& self, Args... args) {
    if (Tensor out; serve(out, self, args...)) return out;
    return hand_back<stock>(self, args...);
  }

  template <auto stock>
  static Tensor& in_place_kernel(Tensor& self, Args... args) {
    return serve(self, self, args...) ? self : hand_back<stock>(self, args...);
  }

  template <auto stock>
  static Tensor& out_kernel(const Tensor& self, Args... args, Tensor& out) {
    return serve(out, self, args...) ? out : hand_back<stock>(self, args..., out);
  }

  static bool serve(Tensor& out, const Tensor& self, Args... args) {
    if (!switched_on) return false;
    Attempt attempt;
    const bool served = function(attempt, out, self, args...);
    (*tally)[static_cast<std::size_t>(attempt.outcome())].fetch_add(1, std::memory_order_relaxed);
    return served;
  }

  template <auto stock>
  static decltype(auto) hand_back(auto& self, auto&... args) {
    if constexpr (mend != MendIndex::never) {
      if (mend == MendIndex::always || switched_on) return with_readable_index<stock>(self, args...);
    }
    return stock(self, args...);
  }

  template <auto stock>
  static decltype(auto) with_readable_index(auto& self, std::int64_t dim, const Tensor& index, auto&... rest) {
    return stock(self, dim, readable_index(self, dim, index), rest...);
  }

  template <class Kernel>
  Route& add(const std::string& suffix, Kernel kernel) {
    library_.impl((name_ + suffix).c_str(), kernel);
    return *this;
  }

  static inline Tally* tally = nullptr;
  torch::Library& library_;
  std::string name_;
};

}  // namespace tk_pytorch
