# Builds, tests and lints without root: conda env create -f environment.yml && conda activate isobit
# Oclgrind is not listed, so the tests that need it skip.
name: isobit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake>=3.22
  - make
  - ninja
  - ccache
  - cli11
  - fmt
  - nlohmann_json
  - xxhash
  - zlib
  # Tests
  - binutils
  - cairo
  - git
  - gmock
  - gmp
  - gtest
  - mpfr
  - ocl-icd
  - opencl-headers
  - pkg-config
  - pocl-cpu
  - python>=3.10
  - numpy>=2
  - hypothesis
  - ml_dtypes
  - nanobind>=3,<4
  - pip
  - pytest
  - scipy
  - scikit-build-core
  - python-xxhash
  # Lint
  - clang-format=19
  - clang-tools=19
  - mypy
  - ruff
