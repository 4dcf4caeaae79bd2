#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>
#include <memory>
#include <numeric>

#include "base/dtype_traits.hpp"
#include "base/shape.hpp"
#include "builder.hpp"
#include "data.hpp"
#include "isobit/creation.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/random.hpp"
#include "isobit/views.hpp"

namespace isobit::programs {
namespace {

using std::int64_t;

template <class Make>
Value add_source(Builder& builder, std::string_view name, std::string_view details, const Shape& shape, DType dtype,
                 const Make& make) {
  return builder.add({fmt::format("{}({}, {}, {})", name, shape_text(shape), dtype_name(dtype), details),
                      {},
                      [make](const Arrays& /*inputs*/, const Device& device) { return make(device); }});
}

Value add_bytes(Builder& builder, const Shape& shape, DType dtype, Data data) {
  const auto bytes = std::make_shared<std::vector<std::byte>>(std::move(data.bytes));
  return add_source(builder, "data", data.flavour, shape, dtype,
                    [=](const Device& device) { return from_bytes(*bytes, shape, dtype, device); });
}

Value add_dense(Builder& builder, const Shape& shape, DType dtype) {
  return add_bytes(builder, shape, dtype, random_data(builder.dice, dtype, element_count(shape)));
}

Value add_random(Builder& builder, const Shape& shape, DType dtype) {
  Dice& dice = builder.dice;
  const Key key(dice.bits());
  const auto add = [&](std::string_view name, std::string_view details, const auto& make) {
    return add_source(builder, name, fmt::format("{}{}", key.to_string(), details), shape, dtype, make);
  };
  const double scale = dice.one_of({1.0, 1.0, 0.3, 100.0});
  if (dtype == DType::boolean) {
    return add("bernoulli", ", 0.3", [=](const Device& device) { return bernoulli(key, shape, 0.3, device); });
  }
  if ((dtype == DType::u32 || dtype == DType::u64) && dice.percent(50)) {
    return add("random_bits", "", [=](const Device& device) { return random_bits(key, shape, dtype, device); });
  }
  if (is_integer(dtype)) {
    const int64_t high = dice.magnitude(std::numeric_limits<int64_t>::max() >> (65 - 8 * item_size(dtype)));
    const int64_t low = is_signed_integer(dtype) ? -high : 0;
    return add("integers", fmt::format(", {}, {}", low, high),
               [=](const Device& device) { return integers(key, shape, low, high, dtype, device); });
  }
  switch (dice.between(0, 2)) {
    case 0:
      return add("uniform", fmt::format(", -1, {}", scale),
                 [=](const Device& device) { return uniform(key, shape, dtype, {-1, scale}, device); });
    case 1:
      return add("normal", fmt::format(", 0.5, {}", scale),
                 [=](const Device& device) { return normal(key, shape, dtype, {0.5, scale}, device); });
    default:
      return add("exponential", fmt::format(", {}", scale),
                 [=](const Device& device) { return exponential(key, shape, dtype, scale, device); });
  }
}

Value add_formula(Builder& builder, const Shape& shape, DType dtype) {
  Dice& dice = builder.dice;
  const int64_t count = element_count(shape);
  const int64_t start = dice.between(-50, 50);
  switch (dice.between(0, 2)) {
    case 0: {
      const Number number = random_number(dice, dtype);
      return add_source(builder, "full", number.text, shape, dtype, [=](const Device& device) {
        return astype(full(shape, number.value, std::nullopt, device), dtype);
      });
    }
    case 1:
      return add_source(builder, "arange", fmt::format("from {} by 3", start), shape, dtype, [=](const Device& device) {
        return astype(reshape(arange(start, start + 3 * count, 3, DType::i64, device), shape), dtype);
      });
    default:
      return add_source(builder, "linspace", fmt::format("{} to 7.3", start), shape, dtype, [=](const Device& device) {
        const Array line = linspace(static_cast<double>(start), 7.3, count, true, DType::f64, device);
        return astype(reshape(line, shape), dtype);
      });
  }
}

Value add_whole(Builder& builder, const Shape& shape, DType dtype) {
  const int kind = builder.dice.between(0, 99);
  if (kind < 76) return add_dense(builder, shape, dtype);
  return kind < 92 ? add_random(builder, shape, dtype) : add_formula(builder, shape, dtype);
}

/// Cuts `shape` out of a larger array, with odd offsets, gaps and negative strides.
Value add_window(Builder& builder, const Shape& shape, DType dtype) {
  Dice& dice = builder.dice;
  Shape whole = shape;
  std::vector<Index> indices(shape.size(), Slice{});
  std::vector<std::string> texts(shape.size(), ":");
  for (int cuts = dice.between(1, 2); cuts > 0; --cuts) {
    const std::size_t axis = dice.percent(50) ? shape.size() - 1 : dice.bits() % shape.size();
    if (shape[axis] == 0) continue;
    const int64_t step = dice.one_of({1, 1, 1, -1, -1, 2, -2, 3});
    const int64_t before = dice.between(0, shape[axis] < 4 ? 1 : 5);
    const int64_t last = before + (shape[axis] - 1) * std::abs(step);
    whole[axis] = last + 1 + dice.between(0, shape[axis] < 4 ? 1 : 3);
    const int64_t start = step > 0 ? before : last;
    // Counted from the end, so that it can lie before the first element.
    const int64_t stop = step > 0 ? last + 1 : before - 1 - whole[axis];
    indices[axis] = Slice{start, stop, step};
    texts[axis] = fmt::format("{}:{}:{}", start, stop, step);
  }
  const Value x = add_whole(builder, whole, dtype);
  return builder.add({fmt::format("slice(v{}, [{}])", x, fmt::join(texts, ", ")),
                      {x},
                      [=](const Arrays& in, const Device& /*device*/) { return slice(in[0], indices); }});
}

Value add_row_major(Builder& builder, const Shape& shape, DType dtype) {
  if (!shape.empty() && builder.dice.percent(35)) return add_window(builder, shape, dtype);
  return add_whole(builder, shape, dtype);
}

bool broadcast_together(const Shape& a, const Shape& b, int64_t most_elements) {
  int64_t count = 1;
  for (std::size_t back = 1; back <= std::max(a.size(), b.size()); ++back) {
    const int64_t in_a = back <= a.size() ? a[a.size() - back] : 1;
    const int64_t in_b = back <= b.size() ? b[b.size() - back] : 1;
    if (in_a != in_b && in_a != 1 && in_b != 1) return false;
    count *= std::max(in_a, in_b);
  }
  return count <= 2 * most_elements;
}

}  // namespace

DType random_dtype(Dice& dice) {
  return dice.percent(35) ? dice.one_of({DType::f32, DType::f32, DType::f64}) : dice.one_of(all_dtypes);
}

Shape random_shape(Dice& dice, int64_t most_elements) {
  Shape shape(dice.percent(4) ? dice.between(0, max_axes) : dice.one_of({1, 1, 2, 2, 2, 2, 3, 3, 4}));
  int64_t left = most_elements;
  for (int64_t& length : shape) {
    length = &length == &shape.back() ? dice.between((left + 1) / 2, left) : dice.magnitude(left);
    if (shape.size() > 4 && &length != &shape.back()) length = std::min<int64_t>(left, dice.between(1, 4));
    // Wide loads need aligned rows, and tails begin beside powers of two.
    if (length > 4 && dice.percent(35)) {
      length = static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(length))) + dice.one_of({0, 0, 0, -1, 1});
    }
    left = std::max<int64_t>(left / length, 1);
  }
  dice.shuffle(shape);
  if (!shape.empty() && dice.percent(3)) shape[dice.bits() % shape.size()] = 0;
  return shape;
}

Number random_number(Dice& dice, DType dtype) {
  using Limits = std::numeric_limits<double>;
  if (dice.percent(is_float(dtype) ? 80 : 10)) {
    const double value = dice.percent(80) ? dice.one_of({0.1, 0.5, -1.5, 2.0, 3.0, 1.0, -1.0, 1e-3, 255.5})
                                          : dice.one_of({0.0, -0.0, 1e-40, 1e-310, 1e38, -1e308, 0x1p63,
                                                         Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()});
    return {value, fmt::format("{:#}", value)};
  }
  if (dice.percent(4)) return {true, "true"};
  if (dice.percent(3)) return {~std::uint64_t{0}, fmt::to_string(~std::uint64_t{0})};
  const int64_t value =
      dice.percent(80)
          ? dice.between(-2, 9)
          : dice.one_of<int64_t>({31, 32, 64, 127, -128, 255, 65535, 1L << 31, std::numeric_limits<int64_t>::min()});
  return {value, fmt::to_string(value)};
}

Value add_leaf(Builder& builder, const Shape& shape, DType dtype) {
  if (shape.size() < 2 || builder.dice.percent(75)) return add_row_major(builder, shape, dtype);
  std::vector<int> axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  builder.dice.shuffle(axes);
  Shape stored(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) stored[axes[axis]] = shape[axis];
  const Value x = add_row_major(builder, stored, dtype);
  return builder.add({fmt::format("transpose(v{}, {})", x, axes), {x}, [=](const Arrays& in, const Device& /*device*/) {
                        return transpose(in[0], axes);
                      }});
}

Value add_indices(Builder& builder, const Shape& shape, int64_t length) {
  Dice& dice = builder.dice;
  const DType dtype = dice.one_of({DType::i64, DType::i64, DType::i32, DType::i32, DType::i8, DType::i16, DType::u8,
                                   DType::u16, DType::u32, DType::u64});
  const int64_t largest = std::numeric_limits<int64_t>::max() >> (64 - 8 * item_size(dtype));
  const int64_t reach = std::clamp<int64_t>(length, 1, largest);
  const int64_t lowest = is_signed_integer(dtype) && dice.percent(50) ? -reach : 0;
  const int pattern = dice.between(0, 2);
  std::vector<std::uint64_t> words(element_count(shape));
  const int64_t count = std::ssize(words);
  for (int64_t k = 0; k < count; ++k) {
    words[k] = pattern == 0   ? dice.between(lowest, reach - 1)
               : pattern == 1 ? dice.magnitude(reach) - 1
                              : k * reach / count;
  }
  if (count > 0 && dice.percent(25)) {
    for (const int64_t stray : {length, -length - 1}) words[dice.bits() % count] = stray;
  }
  constexpr std::array names{"spread indices", "crowded indices", "rising indices"};
  return add_bytes(builder, shape, dtype, {names.at(pattern), narrowed(words, dtype)});
}

Value add_partner(Builder& builder, Value other) {
  Dice& dice = builder.dice;
  Shape shape = builder[other].shape();
  for (int tries = dice.percent(45) ? 3 : 0; tries > 0; --tries) {
    const Value earlier = dice.bits() % builder.count();
    if (broadcast_together(builder[earlier].shape(), shape, builder.most_elements)) return earlier;
  }
  if (dice.percent(40)) {
    for (int64_t& length : shape) length = dice.percent(50) ? 1 : length;
    if (dice.percent(40)) shape.erase(shape.begin(), shape.begin() + dice.between<int64_t>(0, std::ssize(shape)));
  } else if (!shape.empty() && dice.percent(30)) {
    // An axis of length 1 can grow, as in an outer product.
    int64_t& length = shape[dice.bits() % shape.size()];
    if (length == 1) length = dice.magnitude(builder.most_elements / (builder[other].size() + 1) + 1);
  }
  return add_leaf(builder, shape, dice.percent(65) ? builder[other].dtype() : random_dtype(dice));
}

}  // namespace isobit::programs
