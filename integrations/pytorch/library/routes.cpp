// Puts tk in front of ATen's CPU kernels. Autograd sits above them in the dispatcher, so it needs nothing from here.
#include "routes.hpp"

#include <pthread.h>

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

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
#include "route.hpp"
#include "scatter.hpp"
#include "subscript.hpp"

namespace tk_pytorch {
namespace {

namespace cpu = at::cpu;

void add_gather_routes(torch::Library& aten) {
  Route<gather, MendIndex::always>(aten, "gather").functional<cpu::gather>("").out<cpu::gather_outf>(".out");
}

/// PyTorch builds the other overloads of fill, index_fill, index_put and the masked operators on these.
void add_other_routes(torch::Library& aten) {
  Route<fill>(aten, "fill").in_place<cpu::fill_>(".Scalar");
  Route<fill_tensor>(aten, "fill").in_place<cpu::fill_>(".Tensor");
  Route<index_fill>(aten, "index_fill").in_place<cpu::index_fill_>(".int_Scalar");
  Route<scatter>(aten, "scatter")
      .functional<cpu::scatter>(".src")
      .in_place<cpu::scatter_>(".src")
      .out<cpu::scatter_outf>(".src_out");
  Route<scatter_value>(aten, "scatter")
      .functional<cpu::scatter>(".value")
      .in_place<cpu::scatter_>(".value")
      .out<cpu::scatter_outf>(".value_out");
  Route<scatter_with_mode>(aten, "scatter")
      .functional<cpu::scatter>(".reduce")
      .in_place<cpu::scatter_>(".reduce")
      .out<cpu::scatter_outf>(".reduce_out");
  Route<scatter_value_with_mode>(aten, "scatter")
      .functional<cpu::scatter>(".value_reduce")
      .in_place<cpu::scatter_>(".value_reduce")
      .out<cpu::scatter_outf>(".value_reduce_out");
  Route<scatter_add, MendIndex::while_on>(aten, "scatter_add")
      .functional<cpu::scatter_add>("")
      .in_place<cpu::scatter_add_>("")
      .out<cpu::scatter_add_outf>(".out");
  Route<scatter_reduce, MendIndex::while_on>(aten, "scatter_reduce")
      .functional<cpu::scatter_reduce>(".two")
      .in_place<cpu::scatter_reduce_>(".two")
      .out<cpu::scatter_reduce_outf>(".two_out");
  Route<index_select>(aten, "index_select").functional<cpu::index_select>("").out<cpu::index_select_outf>(".out");
  Route<index_copy>(aten, "index_copy")
      .functional<cpu::index_copy>("")
      .in_place<cpu::index_copy_>("")
      .out<cpu::index_copy_outf>(".out");
  Route<index_add>(aten, "index_add")
      .functional<cpu::index_add>("")
      .in_place<cpu::index_add_>("")
      .out<cpu::index_add_outf>(".out");
  Route<index_reduce>(aten, "index_reduce")
      .functional<cpu::index_reduce>("")
      .in_place<cpu::index_reduce_>("")
      .out<cpu::index_reduce_outf>(".out");
  Route<index>(aten, "index").functional<cpu::index>(".Tensor");
  Route<index_put>(aten, "index_put", "_index_put_impl").in_place<cpu::_index_put_impl_>("");
  Route<masked_fill>(aten, "masked_fill").in_place<cpu::masked_fill_>(".Scalar");
  Route<masked_fill_tensor>(aten, "masked_fill").in_place<cpu::masked_fill_>(".Tensor");
  Route<masked_scatter>(aten, "masked_scatter").in_place<cpu::masked_scatter_>("");
  Route<segment_reduce>(aten, "segment_reduce").functional<cpu::segment_reduce>("");
  Route<embedding_backward>(aten, "embedding_backward", "embedding_dense_backward")
      .functional<cpu::embedding_dense_backward>("");
  Route<embedding_bag_backward>(aten, "embedding_bag_backward", "_embedding_bag_dense_backward")
      .functional<cpu::_embedding_bag_dense_backward>("");
}

/// PyTorch warns when a kernel is replaced, which is what this library is loaded for.
struct IgnoreWarnings : c10::WarningHandler {
  void process(const c10::Warning&) override {}
};

/// Guards the registration of routes and the names in `tallies`. No operator takes it.
std::mutex registry;

/// A fork waits for the lock, or its child would find it held by a thread that it does not have.
[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { registry.lock(); }, [] { registry.unlock(); }, [] { registry.unlock(); });

/// Registers the routes once, and for good: other threads may be in them even while the process exits.
template <void (*add_routes)(torch::Library&)>
void install() {
  static torch::Library* aten = nullptr;
  const std::lock_guard lock(registry);
  if (aten != nullptr) return;
  IgnoreWarnings handler;
  const c10::WarningUtils::WarningHandlerGuard guard(&handler);
  aten = new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::CPU, __FILE__, __LINE__);
  add_routes(*aten);
}

std::int64_t calls(const std::string& name) {
  const std::lock_guard lock(registry);
  const auto found = tallies().find(name);
  TORCH_CHECK_VALUE(found != tallies().end(), "tk serves no operator named '", name, "'");
  return found->second[static_cast<std::size_t>(Outcome::served)];
}

using Counts = c10::Dict<std::string, std::int64_t>;

/// The counts that are not 0, by operator and outcome.
c10::Dict<std::string, Counts> outcomes(bool reset) {
  const std::lock_guard lock(registry);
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

void mend_gather() { install<add_gather_routes>(); }

void set_enabled(bool enabled) {
  if (enabled) {
    install<add_gather_routes>();
    install<add_other_routes>();
  }
  switched_on = enabled;
}

void define_controls(const char* name_space) {
  static torch::Library library(torch::Library::FRAGMENT, name_space, std::nullopt, __FILE__, __LINE__);
  library.def("set_enabled(bool enabled) -> ()", set_enabled);
  library.def("calls(str name) -> int", calls);
  library.def("outcomes(bool reset=False) -> Dict(str, Dict(str, int))", outcomes);
}

}  // namespace tk_pytorch
