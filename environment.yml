# All that scripts/demo and scripts/test need: conda env create -f environment.yml && conda activate tk
name: tk
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - cmake>=3.25
  - ninja
  - xsimd
  - dlpack
  - tbb-devel
  - eigen
  - catch2
  - benchmark
