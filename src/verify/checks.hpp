#pragma once

#include <functional>
#include <string>
#include <vector>

#include "isobit/array.hpp"

namespace isobit::checks {

/// An operation's result on a fixed input. Once a name has a digest, it must keep its meaning.
struct Check {
  std::string name;
  Array result;
};

/// Checks that are computed together.
struct Batch {
  std::string area;
  bool needs_f64 = false;
  std::function<std::vector<Check>(const Device&)> run;
};

std::vector<Batch> elementwise_batches();
std::vector<Batch> array_batches();
std::vector<Batch> batched_batches();
std::vector<Batch> image_batches();
std::vector<Batch> colour_batches();
std::vector<Batch> distributed_batches();
std::vector<Batch> table_batches();
std::vector<Batch> path_batches();

/// "exp/float32".
std::string check_name(std::string_view operation, DType dtype);

/// Computes lazy results of one shape in as few kernels as fusion allows, since compiling takes far longer than
/// running. The checks come back in the same order, with their results on the CPU.
std::vector<Check> computed_together(std::vector<Check> checks);

}  // namespace isobit::checks
