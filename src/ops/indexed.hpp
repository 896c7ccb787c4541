// The program of the operators that have one index along one axis: the scatters, the gathers and the `index_` family.
#pragma once

#include "ops/run.hpp"
#include "planner/program.hpp"

namespace tk::ops {

/// The tensors of such a call, by what the problem calls them. Those that it lacks are null.
struct Operands {
  const Tensor* target = nullptr;  ///< what the keys point into: `self`, or a gather's input
  const Tensor* index = nullptr;
  const Tensor* values = nullptr;  ///< `src`, a `value`, or a gather's output
  const Tensor* arg = nullptr;
};

/// Sets and arranges the axes of a problem whose kernel is set. It has `count` updates along `axis`. On the other
/// axes it has the shape of the index, which varies along them. An index of slices is left out of the operands, and
/// then the shape is the target's, and the caller sets the stride of the keys.
void describe_axes(passes::Problem& problem, const Operands& operands, int axis, int64_t count);

class Indexed {
 public:
  struct Settings {
    const kernels::Kernel* kernel;
    const kernels::Conversion* conversion;
    kernels::Rule rule;
    IndexPolicy policy;
    int axis;
    bool by_slices;  ///< the index has rank 0 or 1 and names whole slices, or else it has a key for each element
  };

  Indexed(const Settings& settings, const Operands& operands, const runtime::Tuning* tuning,
          int64_t stack_left = runtime::Scratch::stack_bytes);

  void operator()(Run& run) const;

 private:
  /// The tensors may have moved to snapshots, which the program has been made for.
  void run_on(Run& run, const Tensor& index, const passes::Axes* whole_arg) const;
  /// For a call without updates, with an `arg`, or with an input in an output's memory.
  [[gnu::noinline]] void run_unusual(Run& run) const;
  [[gnu::noinline]] void run_on_snapshots(Run& run, const passes::Axes* whole_arg) const;
  [[gnu::cold]] void report(Run& run, const Tensor& index, runtime::Outcome outcome) const;

  Settings settings_;
  bool has_updates_;
  bool has_arg_;
  planner::Program program_;
};

}  // namespace tk::ops
