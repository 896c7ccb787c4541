// Puts tk in front of ATen's CPU kernels. Autograd sits above them in the dispatcher, so it needs nothing from here.
#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include <ATen/core/Tensor.h>
#include <ATen/ops/fill_cpu_dispatch.h>
#include <ATen/ops/gather_cpu_dispatch.h>
#include <ATen/ops/index_add_cpu_dispatch.h>
#include <ATen/ops/index_copy_cpu_dispatch.h>
#include <ATen/ops/index_fill_cpu_dispatch.h>
#include <ATen/ops/index_reduce_cpu_dispatch.h>
#include <ATen/ops/index_select_cpu_dispatch.h>
#include <ATen/ops/scatter_add_cpu_dispatch.h>
#include <ATen/ops/scatter_cpu_dispatch.h>
#include <ATen/ops/scatter_reduce_cpu_dispatch.h>
#include <torch/library.h>

#include "operators.hpp"

namespace tk_pytorch {
namespace {

using Counter = std::atomic<std::int64_t>;

/// The calls that tk has served, by operator.
std::map<std::string, Counter> served;

/// Registers overloads that try one function of operators.hpp and then PyTorch's kernel. That is `at::cpu::<name>`,
/// which bypasses the dispatcher and so does not come back here.
template <class... Args>
class Route {
 public:
  using Function = bool (*)(const Host&, Tensor& out, const Tensor& self, Args...);

  Route(torch::Library& library, const std::string& name, Function function)
      : library_(library), name_(name), attempt_{function, &served[name]} {}

  Route& functional(const std::string& overload, Tensor (*stock)(const Tensor&, Args...)) {
    return add(overload, [attempt = attempt_, stock](const Tensor& self, Args... args) {
      if (Tensor out; attempt(out, self, args...)) return out;
      return stock(self, args...);
    });
  }

  Route& in_place(const std::string& overload, Tensor& (*stock)(Tensor&, Args...)) {
    return add("_" + overload, [attempt = attempt_, stock](Tensor& self, Args... args) -> Tensor& {
      return attempt(self, self, args...) ? self : stock(self, args...);
    });
  }

  Route& out(const std::string& overload, Tensor& (*stock)(const Tensor&, Args..., Tensor&)) {
    return add(overload, [attempt = attempt_, stock](const Tensor& self, Args... args, Tensor& out) -> Tensor& {
      return attempt(out, self, args...) ? out : stock(self, args..., out);
    });
  }

 private:
  struct Attempt {
    Function function;
    Counter* count;

    bool operator()(Tensor& out, const Tensor& self, Args... args) const {
      if (!function(Host(), out, self, args...)) return false;
      count->fetch_add(1, std::memory_order_relaxed);
      return true;
    }
  };

  template <class Kernel>
  Route& add(const std::string& suffix, Kernel kernel) {
    library_.impl((name_ + suffix).c_str(), std::move(kernel));
    return *this;
  }

  torch::Library& library_;
  std::string name_;
  Attempt attempt_;
};

template <class... Args>
Route(torch::Library&, const std::string&, bool (*)(const Host&, Tensor&, const Tensor&, Args...)) -> Route<Args...>;

/// PyTorch builds the other overloads of fill and index_fill on these.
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
}

/// PyTorch warns when a kernel is replaced, which is what this library is loaded for.
struct IgnoreWarnings : c10::WarningHandler {
  void process(const c10::Warning&) override {}
};

/// What TORCH_LIBRARY_IMPL(aten, CPU, ...) makes. Destroying it gives the operators their own kernels back.
std::optional<torch::Library> routes;

/// Not to be called while another thread runs one of the operators.
void set_enabled(bool enabled) {
  routes.reset();
  if (!enabled) return;
  IgnoreWarnings handler;
  const c10::WarningUtils::WarningHandlerGuard guard(&handler);
  add_routes(routes.emplace(torch::Library::IMPL, "aten", c10::DispatchKey::CPU, __FILE__, __LINE__));
}

std::int64_t calls(const std::string& name) {
  const auto found = served.find(name);
  TORCH_CHECK_VALUE(found != served.end(), "tk serves no operator named '", name, "'");
  return found->second;
}

}  // namespace

TORCH_LIBRARY(tk, library) {
  library.def("set_enabled(bool enabled) -> ()", set_enabled);
  library.def("calls(str name) -> int", calls);
  set_enabled(true);
}

}  // namespace tk_pytorch
