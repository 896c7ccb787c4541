#pragma once

namespace tk_pytorch {

/// Puts tk in front of PyTorch's CPU kernels, or takes it away. No other thread may be running one of the operators.
void set_enabled(bool enabled);

/// Defines the operators `set_enabled`, `calls` and `outcomes` in `torch.ops.<name_space>`. Call it once.
void define_controls(const char* name_space);

}  // namespace tk_pytorch
