// The contract of docs/operators.md as a plain serial program. It shares no code with the library but exp and log,
// whose bits the contract leaves open.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "support/call.hpp"

namespace tk::test::reference {

/// Ok, or one of the errors that apply. A false promise under IndexPolicy::trusted counts as out of range.
StatusCode check(Call call);

/// Carries out a call that `check` accepts. Returns where it wrote a NaN whose sign and payload are unspecified.
std::vector<std::byte*> apply(Call call);

/// Turns rank 0 into shape [1] wherever the operator does, counts `dim` from the front, and sets the size of a plan
/// from offsets.
void normalise(Call& call);

/// How many updates the plan of a normalised call has, if its index or offsets are valid.
std::int64_t updates_in_plan(const Call& call);

/// Whether the plan of a normalised call drops an update, by its index or by its source.
bool is_dropped(const Call& call, std::int64_t update);

/// The library's own, on single numbers. `exp` takes none above 0, and `log` none below 1.
float exp(float x);
double exp(double x);
float log(float x);
double log(double x);

/// `apply` for a normalised softmax whose plan is made from an index.
std::vector<std::byte*> apply_softmax(const Call& call);

/// The position that the index at `position` names on an axis of `size`, or -1 if it names none.
std::int64_t resolve(const Tensor& index, const Shape& position, std::int64_t size, IndexPolicy policy);

}  // namespace tk::test::reference
