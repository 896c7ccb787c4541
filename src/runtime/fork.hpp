#pragma once

namespace tk::runtime {

/// Whether this process descends by `fork` from one that had started threads, without an `exec` since. Those threads
/// are gone, and whatever they had locked stays locked.
bool has_lost_threads() noexcept;

}  // namespace tk::runtime
