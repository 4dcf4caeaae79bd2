#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "isobit/array.hpp"

namespace isobit::programs {

/// The position of a step in its program, which also names the step's value.
using Value = std::size_t;
using Arrays = std::vector<Array>;

/// One call of the library.
struct Step {
  /// As in "add(v0, 2.5)".
  std::string text;
  std::vector<Value> inputs;
  std::function<Array(const Arrays& inputs, const Device& device)> compute;
  /// Whether the call stores its result, so that reading it takes no fusion away.
  bool is_eager = false;
};

struct Program {
  std::vector<Step> steps;
};

/// The same program for the same seed. Its last step may be one that the library refuses.
Program random_program(std::uint64_t seed);

/// Text for `Tuning::parse`.
std::string random_tuning(std::uint64_t seed);

}  // namespace isobit::programs
