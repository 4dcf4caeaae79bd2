#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "isobit/array.hpp"
#include "isobit/scalar.hpp"

// Element `i`, in row-major order, depends on the key and on `i` alone, and has the same bits on every device. Random
// arrays take no memory until `eval` is called on them, and slicing one computes only the slice. docs/random.md defines
// each distribution.

namespace isobit {

/// Names a stream of random numbers. It has no state: the same call with the same key gives the same values.
class Key {
 public:
  explicit Key(std::uint64_t seed) : seed_(seed) {}

  /// A key from the system's entropy, different each time. Print it, and the run can be repeated.
  static Key from_entropy();

  /// Reads `to_string`'s text, or any decimal or "0x" seed below 2^64. Throws `ValueError` for other text.
  static Key parse(std::string_view text);

  /// "0x" and 16 hexadecimal digits.
  [[nodiscard]] std::string to_string() const;
  [[nodiscard]] std::uint64_t seed() const { return seed_; }

  /// The key of a stream that is independent of this one and of its other children.
  [[nodiscard]] Key child(std::uint64_t index) const;
  /// The first `count` children.
  [[nodiscard]] std::vector<Key> split(std::size_t count) const;

  bool operator==(const Key&) const = default;

 private:
  std::uint64_t seed_;
};

/// A range of floats, without its upper end.
struct Interval {
  double low = 0;
  double high = 1;
};

struct NormalParameters {
  double mean = 0;
  double deviation = 1;
};

/// Uniform in [0, 1), or in another finite range. `dtype` is a float type, and the ends are first rounded to it.
Array uniform(Key key, const Shape& shape, DType dtype = DType::f64, Interval range = {},
              const Device& device = Device::preferred());

/// Both parameters must be finite, and the deviation not negative.
Array normal(Key key, const Shape& shape, DType dtype = DType::f64, NormalParameters parameters = {},
             const Device& device = Device::preferred());

/// With mean `scale`, which must be finite and not negative.
Array exponential(Key key, const Shape& shape, DType dtype = DType::f64, double scale = 1,
                  const Device& device = Device::preferred());

/// Each integer from `low` up to but without `high` is exactly as likely as the others. All must fit `dtype`.
Array integers(Key key, const Shape& shape, Scalar low, Scalar high, DType dtype = DType::i64,
               const Device& device = Device::preferred());

/// Booleans that are true with the given probability, to within 2^-64.
Array bernoulli(Key key, const Shape& shape, double probability = 0.5, const Device& device = Device::preferred());

/// The i64 values from 0 to `count - 1` in random order: `argsort` of `random_bits` as u64. Unlike the arrays above, it
/// is computed at once and as a whole.
Array permutation(Key key, std::int64_t count, const Device& device = Device::preferred());
/// The array with its first axis in that order.
Array permutation(Key key, const Array& array);

/// The generator's own words, as `u32` or `u64`.
Array random_bits(Key key, const Shape& shape, DType dtype = DType::u32, const Device& device = Device::preferred());

}  // namespace isobit
