#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <optional>

#include "base/shape.hpp"
#include "builder.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/views.hpp"

namespace isobit::programs {
namespace {

using std::int64_t;

/// A call of `arity` operands, of which `x` is one. The others are arrays or numbers.
template <class Call>
Value add_call(Builder& builder, std::string_view name, int arity, int place_of_x, Value x, const Call& call) {
  std::vector<std::optional<Scalar>> numbers(arity);
  std::vector<std::string> texts;
  std::vector<Value> inputs;
  bool has_partner = false;
  for (int place = 0; place < arity; ++place) {
    if (place != place_of_x && builder.dice.percent(30)) {
      const Number number = random_number(builder.dice, builder[x].dtype());
      numbers[place] = number.value;
      texts.push_back(number.text);
      continue;
    }
    if (place == place_of_x) {
      inputs.push_back(x);
    } else {
      // Two partners that each enlarge `x` could make a huge result together.
      inputs.push_back(has_partner ? add_leaf(builder, builder[x].shape(), builder[x].dtype())
                                   : add_partner(builder, x));
      has_partner = true;
    }
    texts.push_back(fmt::format("v{}", inputs.back()));
  }
  return builder.add(
      {fmt::format("{}({})", name, fmt::join(texts, ", ")), inputs, [=](const Arrays& in, const Device& /*device*/) {
         std::vector<Operand> operands;
         operands.reserve(numbers.size());
         auto next = in.begin();
         for (const auto& number : numbers) operands.push_back(number ? Operand(*number) : *next++);
         return call(operands);
       }});
}

template <class View>
Value add_unary(Builder& builder, std::string_view name, Value x, std::string_view details, const View& view) {
  return builder.add({fmt::format("{}(v{}, {})", name, x, details),
                      {x},
                      [=](const Arrays& in, const Device& /*device*/) { return view(in[0]); }});
}

}  // namespace

Value add_elementwise(Builder& builder, Value x) {
  Dice& dice = builder.dice;
  // Plain arithmetic keeps more of its operands' bits than comparisons and saturating functions do.
  const ElementwiseFunction function =
      dice.percent(25) ? dice.one_of<ElementwiseFunction>({{"add", 2}, {"subtract", 2}, {"multiply", 2}, {"where", 3}})
                       : dice.one_of(elementwise_functions());
  return add_call(builder, function.name, function.arity, dice.between(0, function.arity - 1), x,
                  [=](const std::vector<Operand>& operands) { return call_elementwise(function.name, operands); });
}

Value add_clip(Builder& builder, Value x) {
  return add_call(builder, "clip", 3, 0, x, [](const std::vector<Operand>& operands) {
    return clip(*operands[0].array(), operands[1], operands[2]);
  });
}

Value add_cast(Builder& builder, Value x) {
  const DType dtype = random_dtype(builder.dice);
  return add_unary(builder, "astype", x, dtype_name(dtype), [=](const Array& array) { return astype(array, dtype); });
}

Value add_slice(Builder& builder, Value x) {
  Dice& dice = builder.dice;
  std::vector<Index> indices;
  std::vector<std::string> texts;
  const Shape shape = builder[x].shape();
  for (const int64_t length : shape) {
    if (dice.percent(8)) {
      indices.emplace_back(NewAxis{});
      texts.emplace_back("newaxis");
    }
    if (dice.percent(12)) {
      const int64_t position = dice.between(-length, length);
      indices.emplace_back(position);
      texts.push_back(fmt::to_string(position));
      continue;
    }
    const int64_t step = dice.one_of({1, 1, 1, -1, -1, 2, -2, 3, -7});
    const int64_t skipped = dice.percent(40) ? 0 : dice.magnitude(length / 2 + 1) - 1;
    const int64_t dropped = dice.percent(50) ? 0 : dice.magnitude(length / 2 + 1) - 1;
    const int64_t start = step > 0 ? skipped : -1 - skipped;
    const int64_t stop = step > 0 ? length - dropped : dropped - 1 - length;
    indices.emplace_back(Slice{start, stop, step});
    texts.push_back(fmt::format("{}:{}:{}", start, stop, step));
  }
  return add_unary(builder, "slice", x, fmt::format("[{}]", fmt::join(texts, ", ")),
                   [=](const Array& array) { return slice(array, indices); });
}

Value add_transpose(Builder& builder, Value x) {
  std::vector<int> axes(builder[x].ndim());
  std::iota(axes.begin(), axes.end(), 0);
  builder.dice.shuffle(axes);
  return add_unary(builder, "transpose", x, fmt::format("{}", axes),
                   [=](const Array& array) { return transpose(array, axes); });
}

Value add_reshape(Builder& builder, Value x) {
  Dice& dice = builder.dice;
  Shape shape = builder[x].shape();
  if (shape.size() > 1 && dice.percent(60)) {
    const auto merged = shape.begin() + dice.between<int64_t>(1, std::ssize(shape) - 1);
    *(merged - 1) *= *merged;
    shape.erase(merged);
  }
  if (!shape.empty() && dice.percent(70)) {
    const auto split = shape.begin() + dice.between<int64_t>(0, std::ssize(shape) - 1);
    const int64_t factor = std::gcd(*split, dice.one_of<int64_t>({2, 6, 16, 35, 360}));
    *split /= factor;
    shape.insert(split + dice.between(0, 1), factor);
  }
  return add_unary(builder, "reshape", x, shape_text(shape), [=](const Array& array) { return reshape(array, shape); });
}

Value add_broadcast(Builder& builder, Value x) {
  Dice& dice = builder.dice;
  Shape shape = builder[x].shape();
  shape.insert(shape.begin(), 1);
  int64_t& chosen = shape[dice.bits() % shape.size()];
  (chosen == 1 ? chosen : shape[0]) = dice.magnitude(builder.most_elements / (builder[x].size() + 1) + 2);
  return add_unary(builder, "broadcast_to", x, shape_text(shape),
                   [=](const Array& array) { return broadcast_to(array, shape); });
}

}  // namespace isobit::programs
