#pragma once

#include "dice.hpp"
#include "isobit/scalar.hpp"
#include "program.hpp"

namespace isobit::programs {

/// A program in the making. Each step runs on the CPU as it is added, which tells its type and shape without a second
/// copy of the library's rules.
class Builder {
 public:
  explicit Builder(std::uint64_t seed) : dice(seed) {}

  /// If the library refuses the step, throws its error and leaves the step as the program's last.
  Value add(Step step) {
    Arrays inputs;
    for (const Value input : step.inputs) inputs.push_back(values_[input]);
    program_.steps.push_back(std::move(step));
    values_.push_back(program_.steps.back().compute(inputs, Device::cpu()));
    return values_.size() - 1;
  }

  void keep_first(std::size_t count) {
    program_.steps.resize(count);
    values_.erase(values_.begin() + static_cast<std::ptrdiff_t>(count), values_.end());
  }

  [[nodiscard]] std::size_t count() const { return values_.size(); }
  [[nodiscard]] Array operator[](Value value) const { return values_[value]; }
  [[nodiscard]] const Program& program() const { return program_; }

  Dice dice;
  /// No step should give many more elements than this.
  std::int64_t most_elements = 1;

 private:
  Program program_;
  Arrays values_;
};

struct Number {
  Scalar value;
  std::string text;
};

// leaves.cpp

DType random_dtype(Dice& dice);
Shape random_shape(Dice& dice, std::int64_t most_elements);
/// A plain number, most often of the same kind as `dtype`.
Number random_number(Dice& dice, DType dtype);
/// Stored data, perhaps behind views, or an array that takes no memory.
Value add_leaf(Builder& builder, const Shape& shape, DType dtype);
/// Positions along an axis of that length. Now and then one is out of range.
Value add_indices(Builder& builder, const Shape& shape, std::int64_t length);
/// An earlier value or a new leaf, which broadcasts with `other`.
Value add_partner(Builder& builder, Value other);

// Each of the rest adds an operation on `x`, after the other operands that it needs.

// lazy_steps.cpp

Value add_elementwise(Builder& builder, Value x);
Value add_cast(Builder& builder, Value x);
Value add_clip(Builder& builder, Value x);
Value add_slice(Builder& builder, Value x);
Value add_transpose(Builder& builder, Value x);
Value add_reshape(Builder& builder, Value x);
Value add_broadcast(Builder& builder, Value x);

// eager_steps.cpp

Value add_eval(Builder& builder, Value x);
Value add_reduction(Builder& builder, Value x);
Value add_variance(Builder& builder, Value x);
Value add_vecdot(Builder& builder, Value x);
Value add_softmax(Builder& builder, Value x);
Value add_cumsum(Builder& builder, Value x);
Value add_scatter(Builder& builder, Value x);
Value add_histogram(Builder& builder, Value x);
Value add_take_or_put(Builder& builder, Value x);
Value add_sort(Builder& builder, Value x);
Value add_join(Builder& builder, Value x);

}  // namespace isobit::programs
