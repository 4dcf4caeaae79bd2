#include "array/reduce.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "array/evaluate.hpp"
#include "array/exact_terms.hpp"
#include "array/fusion.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "isobit/views.hpp"

namespace isobit {
namespace {

/// An f32 result that is rounded to odd leaves the only rounding that counts to the last cast.
Array reduce_through_f32(std::span<const Array> values, const ReducedAxes& axes, Reducer reducer,
                         const Divisor& divisor) {
  std::vector<Array> widened;
  widened.reserve(values.size());
  for (const Array& value : values) widened.push_back(astype(value, DType::f32));
  const DType dtype = std::exchange(reducer.dtype, DType::f32);
  reducer.to_odd = reducer.kind == ReducerKind::exact;
  return astype(reduce(widened, axes, reducer, divisor), dtype);
}

}  // namespace

ReducedAxes::ReducedAxes(std::string_view caller, Shape shape, const Axes& axes, bool keepdims)
    : shape_(std::move(shape)), keepdims_(keepdims) {
  const auto& list = axes.list();
  if (!list) {
    reduced_.set();
    return;
  }
  for (const int given : *list) {
    const std::size_t axis = resolve_axis(caller, given, shape_);
    if (reduced_[axis]) throw ValueError(fmt::format("{}: axis {} is named twice", caller, axis));
    reduced_[axis] = true;
  }
}

Shape ReducedAxes::kept_shape() const {
  Shape result = shape_;
  for (std::size_t axis = 0; axis < result.size(); ++axis) result[axis] = contains(axis) ? 1 : result[axis];
  return result;
}

Shape ReducedAxes::reduced_shape() const {
  Shape result = shape_;
  for (std::size_t axis = 0; axis < result.size(); ++axis) result[axis] = contains(axis) ? result[axis] : 1;
  return result;
}

Shape ReducedAxes::result_shape() const {
  if (keepdims_) return kept_shape();
  Shape result;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (!contains(axis)) result.push_back(shape_[axis]);
  }
  return result;
}

Array reduce(std::span<const Array> values, const ReducedAxes& axes, const Reducer& reducer, const Divisor& divisor) {
  if (is_half(reducer.dtype)) return reduce_through_f32(values, axes, reducer, divisor);
  const Device& device = values[0].device();
  const DType dtype = reducer.result_type();
  const Shape kept_shape = axes.kept_shape();
  if (element_count(kept_shape) == 0) return make_constant(device, dtype, axes.result_shape(), 0);

  // Both kinds of axes are walked in memory order, and the result's strides record how its axes then lie.
  Pass pass = fuse(values, axes.input_shape(), Outputs::reduced);
  std::vector<int> order = memory_order(pass.layout);
  const auto reduced = std::ranges::stable_partition(order, [&](int axis) { return !axes.contains(axis); });
  pass.layout = pass.layout.permuted(order);
  pass.layout.kept_rank = static_cast<int>(order.size() - reduced.size());
  pass.layout = collapse(pass.layout, true);

  Reduction reduction{.reducer = reducer, .ddof = divisor.ddof, .counts = nullptr};
  if (divisor.counts) reduction.counts = dense_buffer(transpose(reshape(*divisor.counts, kept_shape), order));
  Recipe result{.op = Op::load, .buffer = allocate_for(device, kept_shape, dtype)};
  device.backend().reduce(pass, reduction, *result.buffer);

  const Strides strides = strides_in_order(kept_shape, order);
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (axes.keepdims() || !axes.contains(axis)) result.strides.push_back(strides[axis]);
  }
  return make_array(device, dtype, axes.result_shape(), std::move(result));
}

Array fold(const Array& array, const ReducedAxes& axes, ReducerKind kind) {
  return reduce({&array, 1}, axes, {.kind = kind, .dtype = array.dtype()});
}

ReducedAxes nonempty_axes(std::string_view caller, const Array& array, const Axes& axes, bool keepdims) {
  ReducedAxes reduced(caller, array.shape(), axes, keepdims);
  if (element_count(reduced.reduced_shape()) == 0) {
    throw ValueError(fmt::format("{}: an array of shape {} has no elements along the reduced axes", caller,
                                 shape_text(array.shape())));
  }
  return reduced;
}

ExactTerms exact_terms(const Array& array, Statistic statistic) {
  Reducer reducer{.dtype = is_float(array.dtype()) ? array.dtype() : DType::f64, .statistic = statistic};
  std::vector<Array> terms;
  if (is_integer(array.dtype()) && item_size(array.dtype()) == 8) {
    // f64 cannot hold every 64-bit integer, but it holds both halves.
    const Array low = array & 0xffffffff;
    terms = {astype(array - low, DType::f64), astype(astype(low, DType::u32), DType::f64)};
    reducer.terms = Terms::pair;
  } else {
    terms = {astype(array, reducer.dtype)};
    if (statistic == Statistic::norm) {
      terms.push_back(terms[0]);
      reducer.terms = Terms::product;
    }
  }
  return {std::move(terms), reducer};
}

Array reduce_exactly(const Array& array, const ReducedAxes& axes, Statistic statistic, const Divisor& divisor) {
  const auto [terms, reducer] = exact_terms(array, statistic);
  return reduce(terms, axes, reducer, divisor);
}

}  // namespace isobit
