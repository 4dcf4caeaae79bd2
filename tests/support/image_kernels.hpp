#pragma once

#include <vector>

#include "isobit/array.hpp"

namespace isobit::test {

/// Random samples of any image type, the same for each shape. Floats are from 0 to 1.
Array noise_image(const Shape& shape, DType dtype, const Device& device);

/// Small results that between them run every kernel for images.
std::vector<Array> run_image_kernels(const Device& device);

}  // namespace isobit::test
