#pragma once

#include <tk/prepared.hpp>

/// Lets the C ABI hold a prepared call by its state.
struct tk::detail::PreparedAccess {
  static PreparedState*& state(Prepared& prepared) { return prepared.state_; }
  /// Checks what the types of the pointers say, and gives the addresses. Each list has an entry for each tensor.
  static bool read(const PreparedState& state, const Address* given, void** addresses, Status& status);
};
