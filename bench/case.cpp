#include "case.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>

#include "contenders/plain_loop.hpp"

namespace tk::bench {

Case::Case(const Workload& workload) : problem_(make_problem(workload)) {
  plain_loop(problem_)();
  for (const Array& output : outputs(problem_)) expected_.push_back(output.clone());
}

Call Case::verified(const Contender& contender) const {
  Call call = contender.set_up(problem_);
  if (contender.match == Match::none) return call;
  reset(problem_);
  call.run();
  if (call.collect) call.collect();
  const auto matches = std::mem_fn(contender.match == Match::exact ? &Array::equals : &Array::is_near);
  if (std::ranges::equal(outputs(problem_), expected_, matches)) return call;
  throw std::runtime_error(contender.name + " differs from the plain loop on " + describe(problem_.workload));
}

}  // namespace tk::bench
