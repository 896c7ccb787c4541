#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "support/call.hpp"

namespace tk::test {

/// A call, valid or not, and what the reference makes of it:
///
///   Trial trial(make_call({.shape = {50, 16}, .count = 400}));
///   CHECK(trial.faults({.max_threads = 1}) == "");
///
/// Every byte of the arguments' memory is compared, so a write to an input or between the elements is a fault too.
/// Each method leaves that memory as it was at the start, ready for the next.
class Trial {
 public:
  explicit Trial(Call call);

  /// Makes the call. Returns what it did wrong, or nothing if it agrees with the reference.
  [[nodiscard]] std::string faults(const Host& host = {}) const;

  /// The same for a call that the test has made, and that ended in `status`. Where several errors apply any may be
  /// reported, so a refusal's code is left to the test. Running out of memory is a fault unless `may_run_out`.
  [[nodiscard]] std::string judge(const Status& status, bool may_run_out = false) const;

  [[nodiscard]] const Call& call() const { return call_; }
  [[nodiscard]] StatusCode expected_code() const { return expected_code_; }

 private:
  struct Block {
    std::byte* data;
    std::vector<std::byte> before;
    std::vector<std::byte> after;
  };

  [[nodiscard]] std::string first_difference(bool written) const;
  void restore() const;

  Call call_;
  StatusCode expected_code_;
  std::vector<Block> blocks_;
  std::vector<std::byte*> free_nans_;
};

}  // namespace tk::test
