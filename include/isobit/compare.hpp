#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isobit/array.hpp"

namespace isobit {

/// One position at which two arrays differ.
struct DifferingElement {
  std::vector<std::int64_t> position;
  /// As `to_string` writes them.
  std::string a_text;
  std::string b_text;
  std::uint64_t a_bits = 0;
  std::uint64_t b_bits = 0;
};

struct Comparison {
  /// Elements whose bits differ.
  std::int64_t differing = 0;
  /// Those of them that are NaN in one array only.
  std::int64_t nan_mismatches = 0;
  /// The most steps from one value of the type to the next that lie between two elements, neither of them NaN. The two
  /// zeros are no steps apart, and infinity is one past the largest number.
  std::uint64_t max_ulps = 0;
  /// The first in row-major order.
  std::optional<DifferingElement> first = std::nullopt;
};

/// Compares the bits of two arrays, which may be on different devices. Throws `ValueError` unless they have one type
/// and shape.
Comparison compare_bits(const Array& a, const Array& b);

}  // namespace isobit
