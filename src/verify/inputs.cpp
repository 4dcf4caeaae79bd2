#include "verify/inputs.hpp"

#include <array>
#include <cstring>
#include <random>

#include "base/shape.hpp"
#include "verify/encoding.hpp"

namespace isobit::checks {
namespace {

/// The standard fixes this engine's raw output, unlike that of its distributions.
using Random = std::mt19937_64;
using Bits = std::vector<std::uint64_t>;

Array upload(const Device& device, DType dtype, const Shape& shape, const Bits& values) {
  const std::size_t size = item_size(dtype);
  std::vector<std::byte> bytes(values.size() * size);
  for (std::size_t k = 0; k < values.size(); ++k) std::memcpy(&bytes[k * size], &values[k], size);
  return from_bytes(bytes, shape, dtype, device);
}

std::uint64_t sign_and_fraction(Random& random, const Encoding& type) {
  return random() & (type.top_bit | ((std::uint64_t{1} << type.fraction_bits) - 1));
}

std::uint64_t moderate(Random& random, const Encoding& type, int lowest, int highest) {
  const int exponent = lowest + static_cast<int>(random() % static_cast<unsigned>(highest - lowest + 1));
  return type.power_of_two(exponent) | sign_and_fraction(random, type);
}

std::array<std::uint64_t, 16> edge_values(const Encoding& type) {
  const std::uint64_t top = type.top_bit;
  if (!is_float(type.dtype)) {
    constexpr std::uint64_t minus_one = ~std::uint64_t{0};
    return {0, 1, 2, 3, 7, 8, 16, 31, 32, 63, 64, minus_one, minus_one - 2, top, top - 1, top + 1};
  }
  const std::uint64_t one = type.power_of_two(0);
  const std::uint64_t infinity = type.infinity();
  const std::uint64_t smallest_normal = std::uint64_t{1} << type.fraction_bits;
  const std::uint64_t three = type.power_of_two(1) | smallest_normal / 2;
  const std::uint64_t quiet_nan = infinity | smallest_normal / 2;
  const std::uint64_t odd_nan = top | infinity | 1;
  return {0,       top,      1,         smallest_normal, type.power_of_two(-1), one,
          one - 1, one + 1,  top | one, three,           top | three,           infinity - 1,
          odd_nan, infinity, quiet_nan, top | infinity};
}

}  // namespace

Array operand(const Device& device, DType dtype, int number) {
  const Encoding type(dtype);
  const auto edges = edge_values(type);
  Random random(number);
  Bits values(input_length);
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (k < 256) {
      values[k] = edges.at((number == 0 ? k / 16 : number == 1 ? k : random()) % 16);
    } else if (k < 800) {
      values[k] = is_float(dtype) ? moderate(random, type, -5, 5) : random() % 80 - 16;
    } else {
      values[k] = random();
    }
    if (dtype == DType::boolean) values[k] &= 1;
  }
  return upload(device, dtype, {input_length}, values);
}

Array moderate_values(const Device& device, DType dtype, const Shape& shape, int lowest, int highest) {
  const Encoding type(dtype);
  Random random(3);
  Bits values(element_count(shape));
  for (std::uint64_t& value : values) value = moderate(random, type, lowest, highest);
  return upload(device, dtype, shape, values);
}

Array hard_rows(const Device& device, DType dtype) {
  const Encoding type(dtype);
  const std::uint64_t exponent_step = std::uint64_t{1} << type.fraction_bits;
  Random random(4);
  Bits values;
  const auto add_row = [&](const auto& element) {
    for (std::int64_t k = 0; k < input_length; ++k) values.push_back(element(k));
  };
  const auto ordinary = [&](std::int64_t /*k*/) { return moderate(random, type, -4, 4); };
  add_row(ordinary);
  // The second half undoes the first, and leaves only the first element.
  add_row([&](std::int64_t k) {
    if (k == 0) return ordinary(k);
    return k <= input_length / 2 ? random() % type.infinity() : values[values.size() - input_length / 2] ^ type.top_bit;
  });
  // The sum is halfway between two floats, but for the smallest subnormal.
  add_row([&](std::int64_t k) -> std::uint64_t {
    return k == 5 ? type.power_of_two(0) : k == 500 ? type.power_of_two(-type.fraction_bits - 1) : k == 1000 ? 1 : 0;
  });
  add_row([&](std::int64_t /*k*/) { return sign_and_fraction(random, type); });
  add_row([&](std::int64_t /*k*/) { return (type.infinity() - exponent_step) | sign_and_fraction(random, type); });
  add_row([&](std::int64_t k) { return k == 700 ? type.infinity() : ordinary(k); });
  add_row([&](std::int64_t k) { return k % 9 == 4 ? ~std::uint64_t{0} : ordinary(k); });
  add_row([&](std::int64_t /*k*/) { return random() & type.top_bit; });
  return upload(device, dtype, {8, input_length}, values);
}

Array index_values(const Device& device, const Shape& shape, std::int64_t low, std::int64_t high) {
  Random random(5);
  Bits values(element_count(shape));
  for (std::uint64_t& value : values) value = low + random() % (high - low);
  return upload(device, DType::i64, shape, values);
}

}  // namespace isobit::checks
