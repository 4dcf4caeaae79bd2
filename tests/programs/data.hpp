#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "dice.hpp"
#include "isobit/dtype.hpp"

namespace isobit::programs {

struct Data {
  /// What kind of values they are, such as "cancelling".
  std::string_view flavour;
  std::vector<std::byte> bytes;
};

Data random_data(Dice& dice, DType dtype, std::int64_t count);

/// The low bytes of each word, as elements of `dtype`.
std::vector<std::byte> narrowed(const std::vector<std::uint64_t>& words, DType dtype);

}  // namespace isobit::programs
