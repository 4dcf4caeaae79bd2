#pragma once

#include <vector>

#include "isobit/isobit.hpp"

namespace isobit::test {

/// Small results that between them run every kind of kernel and reducer. `length` is that of the longer axis.
std::vector<Array> run_kernel_families(const Device& device, std::int64_t length);

/// The same for the kernels of matrices.
std::vector<Array> run_matrix_kernels(const Device& device);

}  // namespace isobit::test
