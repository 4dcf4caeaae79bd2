#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "isobit/elementwise.hpp"
#include "isobit/partial.hpp"

// One array on several devices. Every result has the bits that one device gives, whatever the split.

namespace isobit {

/// An immutable array that is cut along one axis, with each shard on a device of its own choosing.
class Sharded {
 public:
  /// The array that `concatenate(shards, axis)` would give. The shards have one type, and may be empty.
  explicit Sharded(std::vector<Array> shards, int axis = 0);

  [[nodiscard]] DType dtype() const { return shards_[0].dtype(); }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] int ndim() const { return shards_[0].ndim(); }
  [[nodiscard]] std::int64_t size() const;
  /// Never negative.
  [[nodiscard]] int axis() const { return axis_; }
  [[nodiscard]] const std::vector<Array>& shards() const { return shards_; }
  [[nodiscard]] std::vector<Device> devices() const;
  /// Of each shard, along `axis()`.
  [[nodiscard]] std::vector<std::int64_t> lengths() const;

  /// The whole array on one device; by default that of the first shard.
  [[nodiscard]] Array gather(const std::optional<Device>& device = std::nullopt) const;

  /// Computes and keeps every shard, as `eval` does. Returns the array.
  Sharded eval() const;

  /// As the functions of these names. The devices work side by side, and the result is on that of the first shard.
  [[nodiscard]] Array sum(const Axes& axes = all_axes, bool keepdims = false) const;
  [[nodiscard]] Array mean(const Axes& axes = all_axes, bool keepdims = false) const;
  [[nodiscard]] Array var(const Axes& axes = all_axes, std::int64_t ddof = 0, bool keepdims = false) const;
  [[nodiscard]] Array stddev(const Axes& axes = all_axes, std::int64_t ddof = 0, bool keepdims = false) const;
  [[nodiscard]] Array norm(const Axes& axes = all_axes, bool keepdims = false) const;
  [[nodiscard]] Array min(const Axes& axes = all_axes, bool keepdims = false) const;
  [[nodiscard]] Array max(const Axes& axes = all_axes, bool keepdims = false) const;
  /// `other` has the same number of axes, and is cut alike.
  [[nodiscard]] Array vecdot(const Sharded& other, int axis = -1, bool keepdims = false) const;
  [[nodiscard]] Array dot(const Sharded& other) const;

  /// For merging with more. `axes` must include `axis()`.
  [[nodiscard]] Partial partial_sum(const Axes& axes = all_axes, bool keepdims = false) const;
  [[nodiscard]] Partial partial_moments(const Axes& axes = all_axes, bool keepdims = false) const;

 private:
  std::vector<Array> shards_;
  Shape shape_;
  int axis_ = 0;
};

/// Cuts an array along `axis`, one shard for each entry of `devices`: as evenly as can be, or into `lengths`. Random
/// numbers, ranges, constants and what is computed from them alone are not copied, so they may be of any size: each
/// device makes its own part, when it needs it.
Sharded shard(const Array& array, const std::vector<Device>& devices, int axis = 0,
              const std::vector<std::int64_t>& lengths = {});

using ShardedOperand = std::variant<Sharded, Array>;
using ShardFunction = std::function<Array(std::span<const Array>)>;

/// Calls `function` with each shard of the operands in turn, and returns the results as the shards of a new array. The
/// sharded operands, of which there is at least one, are cut alike. The others broadcast against them, and their
/// matching parts are brought to each device. The function must treat each position along the cut by itself, and keep
/// that axis in its place counted from the last. It is called once more, on samples of all shards, and `ValueError` is
/// thrown if that shows it to depend on the split.
Sharded map_shards(const ShardFunction& function, std::span<const ShardedOperand> operands);

/// `map_shards([](const Array& x, const Array& y) { return exp(-x * y); }, a, b)`.
template <class Function, class... Operands>
  requires(std::constructible_from<ShardedOperand, const Operands&> && ...)
Sharded map_shards(const Function& function, const Operands&... operands) {
  const std::vector<ShardedOperand> all{ShardedOperand(operands)...};
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    return map_shards(ShardFunction([&](std::span<const Array> parts) { return function(parts[K]...); }),
                      std::span(all));
  }(std::index_sequence_for<Operands...>());
}

/// `call_elementwise` for operands of which at least one is sharded.
Sharded call_on_shards(std::string_view name, const std::vector<std::variant<Sharded, Operand>>& operands);

/// A sharded array with another, an array or a number.
template <class A, class B>
concept ShardedPair = (std::same_as<A, Sharded> && (std::same_as<B, Sharded> || std::convertible_to<B, Operand>)) ||
                      (std::same_as<B, Sharded> && std::convertible_to<A, Operand>);

#define ISOBIT_SHARDED_OPERATOR(symbol, name)       \
  template <class A, class B>                       \
    requires ShardedPair<A, B>                      \
  Sharded operator symbol(const A& a, const B& b) { \
    return call_on_shards(name, {a, b});            \
  }
ISOBIT_SHARDED_OPERATOR(+, "add")
ISOBIT_SHARDED_OPERATOR(-, "subtract")
ISOBIT_SHARDED_OPERATOR(*, "multiply")
ISOBIT_SHARDED_OPERATOR(/, "divide")
ISOBIT_SHARDED_OPERATOR(%, "remainder")
ISOBIT_SHARDED_OPERATOR(&, "bitwise_and")
ISOBIT_SHARDED_OPERATOR(|, "bitwise_or")
ISOBIT_SHARDED_OPERATOR(^, "bitwise_xor")
ISOBIT_SHARDED_OPERATOR(<<, "left_shift")
ISOBIT_SHARDED_OPERATOR(>>, "right_shift")
ISOBIT_SHARDED_OPERATOR(==, "equal")
ISOBIT_SHARDED_OPERATOR(!=, "not_equal")
ISOBIT_SHARDED_OPERATOR(<, "less")
ISOBIT_SHARDED_OPERATOR(<=, "less_equal")
ISOBIT_SHARDED_OPERATOR(>, "greater")
ISOBIT_SHARDED_OPERATOR(>=, "greater_equal")
#undef ISOBIT_SHARDED_OPERATOR

Sharded operator-(const Sharded& x);
Sharded operator~(const Sharded& x);
Sharded operator!(const Sharded& x);

}  // namespace isobit
