// Puts tk in front of ATen's CPU kernels. Autograd sits above them in the dispatcher, so it needs nothing from here.
#include "routes.hpp"

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include <ATen/core/Tensor.h>
#include <ATen/ops/_embedding_bag_dense_backward_cpu_dispatch.h>
#include <ATen/ops/_index_put_impl_cpu_dispatch.h>
#include <ATen/ops/embedding_dense_backward_cpu_dispatch.h>
#include <ATen/ops/fill_cpu_dispatch.h>
#include <ATen/ops/gather_cpu_dispatch.h>
#include <ATen/ops/index_add_cpu_dispatch.h>
#include <ATen/ops/index_copy_cpu_dispatch.h>
#include <ATen/ops/index_cpu_dispatch.h>
#include <ATen/ops/index_fill_cpu_dispatch.h>
#include <ATen/ops/index_reduce_cpu_dispatch.h>
#include <ATen/ops/index_select_cpu_dispatch.h>
#include <ATen/ops/masked_fill_cpu_dispatch.h>
#include <ATen/ops/masked_scatter_cpu_dispatch.h>
#include <ATen/ops/scatter_add_cpu_dispatch.h>
#include <ATen/ops/scatter_cpu_dispatch.h>
#include <ATen/ops/scatter_reduce_cpu_dispatch.h>
#include <ATen/ops/segment_reduce_cpu_dispatch.h>
#include <torch/library.h>

#include "groups.hpp"
#include "scatter.hpp"
#include "subscript.hpp"

namespace tk_pytorch {
namespace {

/// An operator's calls, by outcome.
using Tally = std::array<std::atomic<std::int64_t>, outcome_names.size()>;

std::map<std::string, Tally>& tallies() {
  static std::map<std::string, Tally> by_operator;
  return by_operator;
}

/// Registers overloads that try a function on tk and then PyTorch's kernel. That is `at::cpu::<name>`, which bypasses
/// the dispatcher and so does not come back here.
///
/// One function serves all three overloads: `out` is undefined for the functional one, and is `self` for the in-place
/// one. It returns false, with its inputs untouched, for a call that PyTorch's kernel should take.
template <class... Args>
class Route {
 public:
  using Function = bool (*)(Attempt&, Tensor& out, const Tensor& self, Args...);

  /// Calls are counted under `name`. ATen's own name may differ.
  Route(torch::Library& library, const std::string& name, Function function, const char* aten_name = nullptr)
      : library_(library), name_(aten_name != nullptr ? aten_name : name), serve_{function, &tallies()[name]} {}

  Route& functional(const std::string& overload, Tensor (*stock)(const Tensor&, Args...)) {
    return add(overload, [serve = serve_, stock](const Tensor& self, Args... args) {
      if (Tensor out; serve(out, self, args...)) return out;
      return stock(self, args...);
    });
  }

  Route& in_place(const std::string& overload, Tensor& (*stock)(Tensor&, Args...)) {
    return add("_" + overload, [serve = serve_, stock](Tensor& self, Args... args) -> Tensor& {
      return serve(self, self, args...) ? self : stock(self, args...);
    });
  }

  Route& out(const std::string& overload, Tensor& (*stock)(const Tensor&, Args..., Tensor&)) {
    return add(overload, [serve = serve_, stock](const Tensor& self, Args... args, Tensor& out) -> Tensor& {
      return serve(out, self, args...) ? out : stock(self, args..., out);
    });
  }

 private:
  struct Serve {
    Function function;
    Tally* tally;

    bool operator()(Tensor& out, const Tensor& self, Args... args) const {
      Attempt attempt;
      const bool served = function(attempt, out, self, args...);
      (*tally)[static_cast<std::size_t>(attempt.outcome())].fetch_add(1, std::memory_order_relaxed);
      return served;
    }
  };

  template <class Kernel>
  Route& add(const std::string& suffix, Kernel kernel) {
    library_.impl((name_ + suffix).c_str(), std::move(kernel));
    return *this;
  }

  torch::Library& library_;
  std::string name_;
  Serve serve_;
};

template <class... Args>
Route(torch::Library&, const std::string&, bool (*)(Attempt&, Tensor&, const Tensor&, Args...), const char* = nullptr)
    -> Route<Args...>;

/// PyTorch builds the other overloads of fill, index_fill, index_put and the masked operators on these.
void add_routes(torch::Library& aten) {
  namespace cpu = at::cpu;
  Route(aten, "fill", fill).in_place(".Scalar", cpu::fill_);
  Route(aten, "fill", fill_tensor).in_place(".Tensor", cpu::fill_);
  Route(aten, "index_fill", index_fill).in_place(".int_Scalar", cpu::index_fill_);
  Route(aten, "scatter", scatter)
      .functional(".src", cpu::scatter)
      .in_place(".src", cpu::scatter_)
      .out(".src_out", cpu::scatter_outf);
  Route(aten, "scatter", scatter_value)
      .functional(".value", cpu::scatter)
      .in_place(".value", cpu::scatter_)
      .out(".value_out", cpu::scatter_outf);
  Route(aten, "scatter", scatter_with_mode)
      .functional(".reduce", cpu::scatter)
      .in_place(".reduce", cpu::scatter_)
      .out(".reduce_out", cpu::scatter_outf);
  Route(aten, "scatter", scatter_value_with_mode)
      .functional(".value_reduce", cpu::scatter)
      .in_place(".value_reduce", cpu::scatter_)
      .out(".value_reduce_out", cpu::scatter_outf);
  Route(aten, "scatter_add", scatter_add)
      .functional("", cpu::scatter_add)
      .in_place("", cpu::scatter_add_)
      .out(".out", cpu::scatter_add_outf);
  Route(aten, "scatter_reduce", scatter_reduce)
      .functional(".two", cpu::scatter_reduce)
      .in_place(".two", cpu::scatter_reduce_)
      .out(".two_out", cpu::scatter_reduce_outf);
  Route(aten, "gather", gather).functional("", cpu::gather).out(".out", cpu::gather_outf);
  Route(aten, "index_select", index_select).functional("", cpu::index_select).out(".out", cpu::index_select_outf);
  Route(aten, "index_copy", index_copy)
      .functional("", cpu::index_copy)
      .in_place("", cpu::index_copy_)
      .out(".out", cpu::index_copy_outf);
  Route(aten, "index_add", index_add)
      .functional("", cpu::index_add)
      .in_place("", cpu::index_add_)
      .out(".out", cpu::index_add_outf);
  Route(aten, "index_reduce", index_reduce)
      .functional("", cpu::index_reduce)
      .in_place("", cpu::index_reduce_)
      .out(".out", cpu::index_reduce_outf);
  Route(aten, "index", index).functional(".Tensor", cpu::index);
  Route(aten, "index_put", index_put, "_index_put_impl").in_place("", cpu::_index_put_impl_);
  Route(aten, "masked_fill", masked_fill).in_place(".Scalar", cpu::masked_fill_);
  Route(aten, "masked_fill", masked_fill_tensor).in_place(".Tensor", cpu::masked_fill_);
  Route(aten, "masked_scatter", masked_scatter).in_place("", cpu::masked_scatter_);
  Route(aten, "segment_reduce", segment_reduce).functional("", cpu::segment_reduce);
  Route(aten, "embedding_backward", embedding_backward, "embedding_dense_backward")
      .functional("", cpu::embedding_dense_backward);
  Route(aten, "embedding_bag_backward", embedding_bag_backward, "_embedding_bag_dense_backward")
      .functional("", cpu::_embedding_bag_dense_backward);
}

/// PyTorch warns when a kernel is replaced, which is what this library is loaded for.
struct IgnoreWarnings : c10::WarningHandler {
  void process(const c10::Warning&) override {}
};

std::int64_t calls(const std::string& name) {
  const auto found = tallies().find(name);
  TORCH_CHECK_VALUE(found != tallies().end(), "tk serves no operator named '", name, "'");
  return found->second[static_cast<std::size_t>(Outcome::served)];
}

using Counts = c10::Dict<std::string, std::int64_t>;

/// The counts that are not 0, by operator and outcome.
c10::Dict<std::string, Counts> outcomes(bool reset) {
  c10::Dict<std::string, Counts> by_operator;
  for (auto& [name, tally] : tallies()) {
    const Counts counts;
    for (std::size_t outcome = 0; outcome < tally.size(); ++outcome) {
      const std::int64_t count = reset ? tally[outcome].exchange(0) : tally[outcome].load();
      if (count > 0) counts.insert(outcome_names[outcome], count);
    }
    if (!counts.empty()) by_operator.insert(name, counts);
  }
  return by_operator;
}

}  // namespace

void set_enabled(bool enabled) {
  // What TORCH_LIBRARY_IMPL(aten, CPU, ...) makes. Destroying it gives the operators their own kernels back.
  static std::optional<torch::Library> routes;
  if (!enabled) routes.reset();
  if (!enabled || routes) return;
  IgnoreWarnings handler;
  const c10::WarningUtils::WarningHandlerGuard guard(&handler);
  add_routes(routes.emplace(torch::Library::IMPL, "aten", c10::DispatchKey::CPU, __FILE__, __LINE__));
}

void define_controls(const char* name_space) {
  static torch::Library library(torch::Library::FRAGMENT, name_space, std::nullopt, __FILE__, __LINE__);
  library.def("set_enabled(bool enabled) -> ()", set_enabled);
  library.def("calls(str name) -> int", calls);
  library.def("outcomes(bool reset=False) -> Dict(str, Dict(str, int))", outcomes);
}

}  // namespace tk_pytorch
