#include "data.hpp"

#include <array>
#include <cstring>

#include "verify/encoding.hpp"

namespace isobit::programs {
namespace {

using Word = std::uint64_t;

/// Single elements of one type, as bits.
class Sampler {
 public:
  Sampler(Dice& dice, DType dtype) : dice_(dice), type_(dtype), is_float_(is_float(dtype)) {}

  Word ordinary() { return is_float_ ? scaled(dice_.between(-4, 4)) : dice_.between(-20, 70); }
  Word positive() { return is_float_ ? scaled(dice_.between(-6, 0)) & ~type_.top_bit : dice_.between(1, 9); }
  /// Long products of these stay finite.
  Word near_one() { return is_float_ ? type_.power_of_two(0) + dice_.between(-6, 3) : dice_.bits() | 1; }
  /// Extremes and sorting keys repeat.
  Word few() { return is_float_ ? sign() | dice_.one_of({Word{0}, type_.power_of_two(0)}) : dice_.between(-1, 1); }
  Word whole_range() { return is_float_ ? sign() | dice_.bits() % type_.infinity() : dice_.bits(); }
  Word tiny() { return is_float_ ? sign() | dice_.bits() % (4 * smallest_normal()) : Word{dice_.percent(1)}; }
  Word huge() {
    if (!is_float_) return type_.top_bit + dice_.between(-9, 9);
    return (type_.infinity() - 1 - dice_.bits() % (2 * smallest_normal())) ^ sign();
  }

  /// Powers of two about one precision apart put totals on and beside the midpoints between floats.
  Word ties() {
    if (!is_float_) return limit();
    const int precisions = dice_.between(0, 2);
    return power(12 - precisions * (type_.fraction_bits + 1) + dice_.between(-1, 1)) ^ sign();
  }

  Word edge() {
    if (dice_.percent(40)) return limit();
    if (!is_float_) return dice_.one_of<Word>({0, 1, ~Word{0}, type_.top_bit, type_.top_bit - 1, 8, 16, 31, 32, 64});
    const Word infinity = type_.infinity();
    const Word half = type_.power_of_two(-1);
    const Word size = dice_.one_of<Word>({0, 0, 1, smallest_normal(), half, half - 1, type_.power_of_two(0),
                                          type_.power_of_two(1) | smallest_normal() / 4, infinity - 1, infinity,
                                          infinity + 1, infinity | smallest_normal() / 2});
    return sign() | size;
  }

 private:
  [[nodiscard]] Word smallest_normal() const { return Word{1} << type_.fraction_bits; }
  Word sign() { return dice_.bits() & type_.top_bit; }
  Word scaled(int exponent) { return power(exponent) | (dice_.bits() & (type_.top_bit | (smallest_normal() - 1))); }

  /// The nearest normal power of two.
  [[nodiscard]] Word power(int exponent) const {
    const auto bias = static_cast<int>(type_.power_of_two(0) >> type_.fraction_bits);
    return type_.power_of_two(std::clamp(exponent, 1 - bias, bias));
  }

  /// On or beside the end of some type's range or precision.
  Word limit() {
    const int exponent = dice_.one_of({7, 8, 11, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64});
    const Word size = (is_float_ ? power(exponent) : Word{2} << (exponent - 1)) + dice_.between(-1, 1);
    if (is_float_) return sign() | size;
    return dice_.percent(50) ? size : -size;
  }

  Dice& dice_;
  Encoding type_;
  bool is_float_;
};

struct Flavour {
  std::string_view name;
  Word (Sampler::*draw)();
  /// Whether all but a few elements have their opposite somewhere.
  bool cancels = false;
};

// Tame values are the most common, since a NaN hides every other element of a sum.
constexpr std::array flavours{
    Flavour{"ordinary", &Sampler::ordinary},
    Flavour{"ordinary", &Sampler::ordinary},
    Flavour{"ordinary", &Sampler::ordinary},
    Flavour{"ordinary", &Sampler::ordinary},
    Flavour{"positive", &Sampler::positive},
    Flavour{"positive", &Sampler::positive},
    Flavour{"near one", &Sampler::near_one},
    Flavour{"few", &Sampler::few},
    Flavour{"whole range", &Sampler::whole_range},
    Flavour{"cancelling", &Sampler::whole_range, true},
    Flavour{"tiny", &Sampler::tiny},
    Flavour{"huge", &Sampler::huge},
    Flavour{"ties", &Sampler::ties},
    Flavour{"edges", &Sampler::edge},
};

}  // namespace

std::vector<std::byte> narrowed(const std::vector<Word>& words, DType dtype) {
  const std::size_t size = item_size(dtype);
  std::vector<std::byte> bytes(words.size() * size);
  for (std::size_t k = 0; k < words.size(); ++k) std::memcpy(&bytes[k * size], &words[k], size);
  return bytes;
}

Data random_data(Dice& dice, DType dtype, std::int64_t count) {
  const Flavour flavour = dice.one_of(flavours);
  Sampler sampler(dice, dtype);
  std::vector<Word> words(count);
  for (Word& word : words) word = (sampler.*flavour.draw)();
  if (flavour.cancels && count > 0) {
    const Word top_bit = Encoding(dtype).top_bit;
    words[0] = sampler.ordinary();
    for (std::int64_t k = 2; k < count; k += 2) words[k] = is_float(dtype) ? words[k - 1] ^ top_bit : -words[k - 1];
    if (dice.percent(50)) dice.shuffle(words);
  }
  if (count > 0 && dice.percent(30)) {
    for (std::int64_t left = dice.magnitude(count / 8 + 1); left > 0; --left) {
      const Word edge = sampler.edge();
      words[dice.bits() % count] = edge;
    }
  }
  if (dtype == DType::boolean) {
    for (Word& word : words) word &= 1;
  }
  return {flavour.name, narrowed(words, dtype)};
}

}  // namespace isobit::programs
