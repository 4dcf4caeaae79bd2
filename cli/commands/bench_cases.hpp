#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "isobit/array.hpp"

namespace isobit::cli {

/// One timed call.
struct Workload {
  Shape shape;            ///< Of the input.
  std::int64_t elements;  ///< Read and written, at the least.
  std::function<void()> queue;
};

struct BenchCase {
  std::string_view name;
  /// Cuts the inputs from a vector of random values, whose length sets the scale.
  Workload (*prepare)(const Array& values);
};

std::span<const BenchCase> bench_cases();

/// Reads and writes every byte once, with next to no arithmetic.
Workload copy_workload(const Array& words);

/// Roughly normal values that fill their significands, computed on the device.
Array normal_values(std::int64_t count, DType dtype, const Device& device);

}  // namespace isobit::cli
