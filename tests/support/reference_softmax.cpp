#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "kernels/grouped/exponential.hpp"
#include "support/reference.hpp"

namespace tk::test::reference {
namespace {

using Results = std::vector<std::pair<std::byte*, double>>;
using UpdatesByDestination = std::map<std::int64_t, std::vector<std::int64_t>>;

/// Adds the results of the line along `dim` through `position`. Real is the accumulator's type.
template <class Real>
void add_line(const Call& call, const UpdatesByDestination& groups, const Shape& position, Results& results) {
  const Tensor* const logsumexp = call.op == Op::plan_logsumexp ? &call.self
                                  : call.logsumexp              ? &*call.logsumexp
                                                                : nullptr;
  const auto at = [&](const Tensor& tensor, std::int64_t slice) { return tensor.at(position.with(call.dim, slice)); };
  const auto score = [&](std::int64_t update) {
    return static_cast<Real>(load_real(call.src.dtype, at(call.src, update)));
  };
  for (const auto& [destination, updates] : groups) {
    Real maximum = -static_cast<Real>(infinity);
    for (const std::int64_t e : updates) maximum = std::isnan(score(e)) || score(e) > maximum ? score(e) : maximum;
    Real sum = 0;
    for (const std::int64_t e : updates) sum += exp(score(e) - maximum);
    if (logsumexp != nullptr)
      results.emplace_back(at(*logsumexp, destination), std::isinf(maximum) ? maximum : maximum + log(sum));
    if (call.op != Op::plan_softmax) continue;
    for (const std::int64_t e : updates) results.emplace_back(at(call.self, e), exp(score(e) - maximum) / sum);
  }
}

}  // namespace

float exp(float x) { return kernels::exponential::exp_of_nonpositive<float>(x); }
double exp(double x) { return kernels::exponential::exp_of_nonpositive<double>(x); }
float log(float x) { return kernels::exponential::log_of_sum<float>(x); }
double log(double x) { return kernels::exponential::log_of_sum<double>(x); }

std::vector<std::byte*> apply_softmax(const Call& call) {
  const DType dtype = call.self.dtype;
  UpdatesByDestination groups;
  for (std::int64_t e = 0; e < call.index.shape[0]; ++e) {
    if (!is_dropped(call, e)) groups[resolve(call.index, {e}, call.plan_size, call.policy)].push_back(e);
  }
  Results results;
  for_each_position(call.src.shape.with(call.dim, 1), [&](const Shape& position) {
    (dtype == f64 ? add_line<double> : add_line<float>)(call, groups, position, results);
  });

  assign(call.self, tensor(dtype, call.self.shape, {call.op == Op::plan_softmax ? 0 : -infinity}));
  if (call.logsumexp) assign(*call.logsumexp, tensor(dtype, call.logsumexp->shape, {-infinity}));
  std::vector<std::byte*> nans;
  for (const auto& [to, value] : results) {
    store_real(dtype, to, value);
    if (std::isnan(value)) nans.push_back(to);
  }
  return nans;
}

}  // namespace tk::test::reference
