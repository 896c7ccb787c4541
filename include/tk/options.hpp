#pragma once

#include <cstddef>
#include <cstdint>

#include <tk/host.h>
#include <tk/version.h>

namespace tk {
inline namespace TK_KERNELS_ABI {

namespace detail {
struct Tuning;
}

class Prepared;

using Executor = tk_executor;
using Allocator = tk_allocator;

/// What an index means on an axis of size n.
enum class IndexPolicy : std::int32_t {
  wrap,          ///< [-n, n) is valid, and negatives count from the end
  strict,        ///< [0, n) is valid
  drop,          ///< anything outside [0, n) is skipped
  trusted,       ///< the caller promises [0, n); a false promise is undefined behaviour
  clamp,         ///< below 0 is 0, and from n on is n - 1
  modulo,        ///< the remainder, which is never negative
  wrap_or_drop,  ///< [-n, n) as for `wrap`, and anything else is skipped
};

/// Which way an integer mean rounds.
enum class MeanRounding : std::int32_t { floor, trunc };

/// The last argument of every operator, made for designated initialisers.
struct Options {
  std::int32_t max_threads = 0;  ///< 0 sets no limit; 1 never touches a thread pool
  IndexPolicy index_policy = IndexPolicy::wrap;
  MeanRounding mean_rounding = MeanRounding::floor;
  const Executor* executor = nullptr;    ///< null means oneTBB, in the caller's arena
  const Allocator* allocator = nullptr;  ///< null means the C++ heap
  /// If not null, the call checks its arguments and stores here the most scratch that it could take, whatever the index
  /// holds. It reads and writes no tensor, so their data may be null.
  std::size_t* scratch_query = nullptr;
  /// If not null, the call does all that needs no data and stores the result here, in memory from the allocator, whose
  /// context must outlive it. It reads and writes no tensor. On error, or with a scratch query, this stays as it was.
  Prepared* prepare = nullptr;
  /// What is read may have another dtype than what is written: float32 on one side, and float16, bfloat16 or float64 on
  /// the other. The result is as if it had been converted first. A reduction takes only the way that is exact.
  bool convert = false;
  const detail::Tuning* tuning = nullptr;  ///< for tk's own tests; not part of the API
};

}  // namespace TK_KERNELS_ABI
}  // namespace tk
