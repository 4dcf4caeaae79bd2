#include <fstream>

#include "distributed/reseal.hpp"
#include "isobit/partial.hpp"
#include "support/checks.hpp"

namespace isobit::test {
namespace {

using Bytes = std::vector<std::byte>;
using Limits = std::numeric_limits<double>;

Bytes stored(const std::string& name) {
  std::ifstream file(std::string(ISOBIT_DISTRIBUTED_TESTS) + "/stored/" + name, std::ios::binary);
  Bytes bytes;
  for (char byte = 0; file.get(byte);) bytes.push_back(static_cast<std::byte>(byte));
  return bytes;
}

template <class T>
Bytes with(Bytes bytes, std::size_t offset, T value) {
  std::memcpy(&bytes.at(offset), &value, sizeof value);
  return resealed(bytes);
}

TEST(PartialFormat, Version1StaysReadable) {
  const std::vector<double> values{1e300, 1, -1e300, 0.5, Limits::quiet_NaN(), 2.5, -Limits::infinity(), 3, 4};
  const Bytes bytes = stored("version_1_moments.bin");
  EXPECT_EQ(partial_moments(from_host(values, {3, 3}, Device::cpu()), 1).to_bytes(), bytes);
  const Partial partial = Partial::from_bytes(bytes);
  EXPECT_EQ(partial.count(), 3);
  EXPECT_BITS(partial.sum(), double, 1, Limits::quiet_NaN(), -Limits::infinity());
  EXPECT_BITS(partial.nanvar(), double, Limits::infinity(), 1, Limits::quiet_NaN());
  EXPECT_BITS(Partial::from_bytes(stored("version_1_integers.bin")).sum(), std::int64_t, -5);
}

TEST(PartialFormat, AnyDamageIsNoticed) {
  const Bytes bytes = stored("version_1_moments.bin");
  ASSERT_GT(bytes.size(), 100);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    Bytes flipped = bytes;
    flipped[at] ^= std::byte{4};
    EXPECT_THROW(Partial::from_bytes(flipped), ValueError) << at;
    EXPECT_THROW(Partial::from_bytes(resealed({bytes.begin(), bytes.begin() + at})), ValueError) << at;
  }
}

TEST(PartialFormat, FaultsAreNamed) {
  // One axis, so the sum's window is at 44.
  const Bytes bytes = partial_sum(ones({2, 3}, DType::f32, Device::cpu()), 0).to_bytes();
  Bytes longer = bytes;
  longer.push_back(std::byte{0});
  EXPECT_ERROR(Partial::from_bytes({}), ValueError, "something else");
  EXPECT_ERROR(Partial::from_bytes(with(bytes, 8, 2)), ValueError, "version 2");
  EXPECT_ERROR(Partial::from_bytes(longer), ValueError, "checksum");
  EXPECT_ERROR(Partial::from_bytes(resealed(longer)), ValueError, "other bytes follow");
  EXPECT_ERROR(Partial::from_bytes(with(bytes, 20, 'g')), ValueError, "type is unknown");
  EXPECT_ERROR(Partial::from_bytes(with(bytes, 28, std::int64_t{-1})), ValueError, "count is out of range");
  EXPECT_ERROR(Partial::from_bytes(with(bytes, 36, std::int64_t{-1})), ShapeError, "-1");
  EXPECT_ERROR(Partial::from_bytes(with(bytes, 36, std::int64_t{1} << 50)), ValueError, "cut short");
  EXPECT_ERROR(Partial::from_bytes(with(bytes, 44, std::array{500, 501})), ValueError, "total is out of range");
  EXPECT_ERROR(Partial::from_bytes(with(bytes, 52, std::array{0, 0, 0})), ValueError, "needless zeros");
}

}  // namespace
}  // namespace isobit::test
