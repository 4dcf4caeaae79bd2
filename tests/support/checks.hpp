#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <cstring>
#include <vector>

#include "isobit/isobit.hpp"

namespace isobit::test {

template <class T>
std::uint64_t bits_of(T value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T>
T from_bits(std::uint64_t bits) {
  T value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// Compares type, size and every bit, so that -0 is not 0 and a NaN equals only itself.
template <class T>
testing::AssertionResult has_bits(const Array& array, const std::vector<T>& expected) {
  if (array.dtype() != dtype_of<T>) return testing::AssertionFailure() << "the type is " << dtype_name(array.dtype());
  const std::vector<T> found = array.to_vector<T>();
  if (found.size() != expected.size()) return testing::AssertionFailure() << "the size is " << found.size();
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (bits_of<T>(found[i]) == bits_of<T>(expected[i])) continue;
    return testing::AssertionFailure() << "element " << i << " of " << found.size() << " is " << +found[i] << " ("
                                       << (testing::Message() << std::hex << bits_of<T>(found[i])) << "), not "
                                       << +expected[i] << " ("
                                       << (testing::Message() << std::hex << bits_of<T>(expected[i])) << ")";
  }
  return testing::AssertionSuccess();
}

}  // namespace isobit::test

/// EXPECT_BITS(array, float, 1, 2, 3)
#define EXPECT_BITS(array, T, ...) EXPECT_TRUE(::isobit::test::has_bits(array, std::vector<T>{__VA_ARGS__}))

/// The expression throws that type, with that text in its message.
#define EXPECT_ERROR(expression, Type, text) \
  EXPECT_THAT([&] { static_cast<void>(expression); }, testing::ThrowsMessage<Type>(testing::HasSubstr(text)))
