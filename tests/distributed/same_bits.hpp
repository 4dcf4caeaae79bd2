#pragma once

#include "support/checks.hpp"
#include "support/samples.hpp"

namespace isobit::test {

/// Compares type, shape and every bit, on any devices.
inline testing::AssertionResult same_bits(const Array& found, const Array& expected) {
  if (digest(found) == digest(expected)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << dtype_name(found.dtype()) << ' ' << to_string(found) << "\nis not\n"
                                     << dtype_name(expected.dtype()) << ' ' << to_string(expected);
}

/// A row of each flavour, on the CPU.
template <class T>
Array flavoured_rows(std::int64_t length) {
  Random random(length);
  std::vector<T> values;
  for (const Flavour flavour : all_flavours) {
    std::ranges::copy(terms<T>(random, flavour, length), std::back_inserter(values));
  }
  return from_host(values, {std::ssize(all_flavours), length}, Device::cpu());
}

}  // namespace isobit::test

#define EXPECT_SAME(found, expected) EXPECT_TRUE(::isobit::test::same_bits(found, expected))
