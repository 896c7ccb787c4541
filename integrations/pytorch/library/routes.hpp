#pragma once

namespace tk_pytorch {

/// Puts tk in front of PyTorch's CPU kernels, or lets every call pass. Any thread may do so at any time.
void set_enabled(bool enabled);

/// From now on `gather` is right for an index that PyTorch misreads, whether tk is enabled or not.
void mend_gather();

/// Defines the operators `set_enabled`, `calls` and `outcomes` in `torch.ops.<name_space>`. Call it once.
void define_controls(const char* name_space);

}  // namespace tk_pytorch
