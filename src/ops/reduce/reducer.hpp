#pragma once

#include <cstdint>

#include "isobit/dtype.hpp"

namespace isobit {

enum class ReducerKind : std::uint8_t {
  wrapping_sum,  ///< Of u64 or i64 values.
  minimum,
  maximum,
  position,  ///< The lowest position (second value) with the largest key (first value).
  exact,     ///< A correctly rounded statistic of f32 or f64 values.
};

// These two mirror dialect/reducer_kinds.h.
enum class Terms : std::uint8_t { single, pair, product };
enum class Statistic : std::uint8_t { sum, mean, norm, variance, deviation };

/// How the one or two outputs of a program combine along the reduced axes. Every reducer gives the same result in any
/// order and grouping.
struct Reducer {
  ReducerKind kind = ReducerKind::exact;
  /// The type of the values. It is the result's type too, except that positions are i64.
  DType dtype = DType::f64;
  Terms terms = Terms::single;
  Statistic statistic = Statistic::sum;
  /// Round to odd, for a result on its way to a narrower type.
  bool to_odd = false;

  [[nodiscard]] DType result_type() const { return kind == ReducerKind::position ? DType::i64 : dtype; }

  /// Whether it sums squares beside the terms. The norm of plain values is the root of a sum of products instead.
  [[nodiscard]] bool has_moments() const {
    return statistic >= Statistic::variance || (statistic == Statistic::norm && terms != Terms::product);
  }

  /// Whether it takes single terms, and gives the same result if they all move by the same amount.
  [[nodiscard]] bool is_shift_invariant() const { return statistic >= Statistic::variance && terms == Terms::single; }
};

}  // namespace isobit
