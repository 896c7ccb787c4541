// What the C forms of the operators share. Each of those stands beside its C++ form.
#pragma once

#include <tk/c_api.h>
#include <tk/options.hpp>
#include <tk/tensor_view.hpp>

#include "ops/checks.hpp"

namespace tk::ops {

inline constexpr detail::Defect read_only_output{StatusCode::invalid_argument, "is read-only: its DLPack flags hold",
                                                 1};

/// Gives the options that both languages have, and `prepare` apart.
[[nodiscard]] bool read_options(const Checks& check, const tk_options* given, Options& options, tk_prepared**& prepare);

/// Keeps the message of a failure for `tk_last_error`.
[[gnu::cold]] tk_status keep_error(const Status& status);
inline tk_status to_c(const Status& status) { return status.ok() ? TK_OK : keep_error(status); }

/// `defect`, unless the tensor is one that `tk_input` or `tk_output` gave in place of another, whose defect it is then.
[[gnu::cold]] detail::Defect defect_of_stand_in(const DLTensor* tensor, detail::Defect defect);

}  // namespace tk::ops
