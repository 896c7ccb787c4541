#pragma once

#include <vector>

#include "contender.hpp"

namespace tk::bench {

/// A problem, and the plain loop's result.
class Case {
 public:
  explicit Case(const Workload& workload);

  [[nodiscard]] const Problem& problem() const { return problem_; }

  /// The contender's call on this problem. It throws if that does not give the result.
  [[nodiscard]] Call verified(const Contender& contender) const;

 private:
  Problem problem_;
  std::vector<Array> expected_;
};

}  // namespace tk::bench
