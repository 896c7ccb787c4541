"""tk's tensor kernels for Python hosts. `tk_kernels.torch` is the one for PyTorch."""
