// Reductions, scans and softmax.

#include <cmath>

#include "isobit/joining.hpp"
#include "isobit/layers.hpp"
#include "isobit/scan.hpp"
#include "isobit/softmax.hpp"
#include "isobit/sorting.hpp"
#include "isobit/statistics.hpp"
#include "rows.hpp"

namespace isobit::python::torch {
namespace {

/// To PyTorch no axes mean all, and a single number has an axis.
Axes axes_of(In dim, const Array& x) {
  const Shape given = dim.is_none() ? Shape() : dim.integers();
  if (given.empty() || (x.ndim() == 0 && (given == Shape{0} || given == Shape{-1}))) return all_axes;
  std::vector<int> axes;
  for (const std::int64_t axis : given) axes.push_back(static_cast<int>(std::clamp<std::int64_t>(axis, -99, 99)));
  return axes;
}

/// Calls `function` with an array that has an axis, and that axis counted from the start.
Array along(const Array& x, In dim, const std::function<Array(const Array&, int)>& function) {
  const Array lines = x.ndim() == 0 ? reshape(x, {1}) : x;
  if (dim.integer() < -lines.ndim() || dim.integer() >= lines.ndim()) throw IndexError("the dimension is out of range");
  return reshape(function(lines, static_cast<int>(dim.integer() + lines.ndim()) % lines.ndim()), x.shape());
}

/// The terms of a sum and its like, in the type of its result.
Array as_terms(const Context& context, const Array& x, In dtype) {
  return astype(x, dtype.dtype.value_or(context.out_type().value_or(is_float(x.dtype()) ? x.dtype() : DType::i64)));
}

Array checked_floats(const Array& x) {
  check(is_float(x.dtype()), "only floats are supported");
  return x;
}

/// So that -0 and +0 tie, and the first is chosen.
Array without_negative_zero(const Array& x) { return is_float(x.dtype()) ? widened(x) + 0 : x; }

double count_in(const Array& x, const Array& result) {
  return static_cast<double>(x.size()) / static_cast<double>(std::max<std::int64_t>(result.size(), 1));
}

Array spread(const Array& x, In dim, In correction, In keepdim, bool is_root) {
  const double lost = correction.real(1);
  const Axes axes = axes_of(dim, checked_floats(x));
  if (lost >= 0 && lost == std::floor(lost) && lost < 0x1p62) {
    Array exact = (is_root ? stddev : var)(x, axes, static_cast<std::int64_t>(lost), keepdim.flag());
    if (lost < count_in(x, exact)) return exact;
  }
  const Array plain = var(astype(x, DType::f64), axes, 0, keepdim.flag());
  const Array rescaled = plain * count_in(x, plain) / std::max(count_in(x, plain) - lost, 0.0);
  return astype(is_root ? sqrt(rescaled) : rescaled, x.dtype());
}

Array vector_norm(const Array& x, double order, const Axes& axes, bool keepdim) {
  if (order == 2) return norm(x, axes, keepdim);
  if (order == 1) return sum(abs(x), axes, keepdim);
  if (order == 0) return count_nonzero(x, axes, keepdim);
  if (std::isinf(order)) return order > 0 ? max(abs(x), axes, keepdim) : min(abs(x), axes, keepdim);
  const Array total = sum(pow(abs(widened(x)), order), axes, keepdim);
  check(order > 0 || x.size() > 0 || total.size() == 0, "a negative order needs elements");
  return total.size() == x.size() ? reshape(abs(x), total.shape()) : pow(total, 1 / order);
}

/// Each step doubles the run that an element covers, so a result depends on its own prefix alone.
Array scan(Array x, int axis, Array (*join)(const Operand&, const Operand&)) {
  x = moveaxis(x, {axis}, {0});
  for (std::int64_t run = 1; run < x.shape()[0]; run *= 2) {
    const Array joined = join(slice(x, {Slice{.stop = -run}}), slice(x, {Slice{.start = run}}));
    x = concatenate({slice(x, {Slice{.stop = run}}), joined});
  }
  return moveaxis(x, {0}, {axis});
}

/// Ours lets infinite scores share the weight, where PyTorch gives NaN.
Array as_scores(const Array& x, In to_float) {
  const Array scores = to_float.flag() ? widened(x) : checked_floats(x);
  return where(scores == infinity, not_a_number, scores);
}

void add_sums(Rows& rows) {
  using Reduce = Array (*)(const Array&, const Axes&, bool);
  for (const auto& [name, reduce] :
       {std::pair<const char*, Reduce>{"sum", sum}, {"nansum", nansum}, {"prod", prod}, {"mean", mean}}) {
    rows.add(name, "self dim keepdim dtype", [reduce = reduce](Context& context, In x, In dim, In keepdim, In dtype) {
      const Array terms = as_terms(context, x, dtype);
      return astype(reduce(reduce == Reduce(mean) ? checked_floats(terms) : terms, axes_of(dim, x), keepdim.flag()),
                    terms.dtype());
    });
  }
  for (const bool is_root : {false, true}) {
    rows.add(is_root ? "std" : "var", "self dim correction keepdim",
             [=](In x, In dim, In correction, In keepdim) { return spread(x, dim, correction, keepdim, is_root); });
    rows.add(is_root ? "std_mean" : "var_mean", "self dim correction keepdim",
             [=](In x, In dim, In correction, In keepdim) {
               return Results{spread(x, dim, correction, keepdim, is_root), mean(x, axes_of(dim, x), keepdim.flag())};
             });
  }
  rows.add("linalg_vector_norm", "self ord dim keepdim dtype", [](In x, In order, In dim, In keepdim, In dtype) {
    const DType result = dtype.dtype.value_or(checked_floats(x).dtype());
    check(promote_types(result, checked_floats(x).dtype()) == result, "dtype must not narrow the input");
    return astype(vector_norm(astype(x, result), order.real(2), axes_of(dim, x), keepdim.flag()), result);
  });
  rows.add("logsumexp", "self dim keepdim", [](In x, In dim, In keepdim) {
    return logsumexp(is_float(x->dtype()) ? x.array() : astype(x, default_float_type()), axes_of(dim, x),
                     keepdim.flag());
  });
  rows.add("embedding_gradient", "gradient indices rows",
           [](In g, In indices, In count) { return embedding_gradient(g, indices, count.integer()); });
  rows.add("count_nonzero", "self dim", [](In x, In dim) { return count_nonzero(x, axes_of(dim, x)); });
}

void add_extremes(Rows& rows) {
  for (const bool is_max : {false, true}) {
    const std::string name = is_max ? "max" : "min";
    const auto extreme = [=](In x, In dim, In keepdim) {
      return (is_max ? max : min)(x, axes_of(dim, x), keepdim.flag());
    };
    const auto place = [=](In x, In dim, In keepdim) {
      return (is_max ? argmax : argmin)(without_negative_zero(x), axes_of(dim, x), keepdim.flag());
    };
    rows.add(name, "self", [=](In x) { return extreme(x, {}, {}); });
    rows.add(name, "self dim keepdim",
             [=](In x, In dim, In keepdim) { return Results{extreme(x, dim, keepdim), place(x, dim, keepdim)}; });
    rows.add("a" + name, "self dim keepdim", extreme);
    rows.add("arg" + name, "self dim keepdim", place);
    rows.add(is_max ? "any" : "all", "self dim keepdim", [=](In x, In dim, In keepdim) {
      const Axes axes = dim.list && dim.list->empty() ? Axes(std::vector<int>()) : axes_of(dim, x);
      return astype((is_max ? any : all)(x, axes, keepdim.flag()),
                    x->dtype() == DType::u8 ? DType::u8 : DType::boolean);
    });
  }
  rows.add("stable_order", "self dim descending", [](In x, In dim, In descending) {
    return along(without_negative_zero(x), dim,
                 [&](const Array& keys, int axis) { return argsort(keys, axis, descending.flag()); });
  });
  rows.add("top_positions", "self k dim largest", [](In x, In k, In dim, In largest) {
    return topk(without_negative_zero(x), k.integer(), static_cast<int>(dim.integer()), largest.flag()).indices;
  });
}

void add_scans(Rows& rows) {
  rows.add("cumsum", "self dim dtype", [](Context& context, In x, In dim, In dtype) {
    const Array terms = as_terms(context, x, dtype);
    return astype(along(terms, dim, cumsum), terms.dtype());
  });
  rows.add("cumprod", "self dim dtype", [](Context& context, In x, In dim, In dtype) {
    const Array terms = as_terms(context, x, dtype);
    const auto running = [](const Array& lines, int axis) { return scan(lines, axis, multiply); };
    return astype(along(is_float(terms.dtype()) ? astype(terms, DType::f64) : terms, dim, running), terms.dtype());
  });
  rows.add("_logcumsumexp", "self dim", [](In x, In dim) {
    const auto running = [](const Array& lines, int axis) { return scan(lines, axis, log_of_sum); };
    return astype(along(astype(checked_floats(x), DType::f64), dim, running), x->dtype());
  });
}

void add_softmax(Rows& rows) {
  rows.add("_softmax", "self dim half_to_float",
           [](In x, In dim, In to_float) { return softmax(as_scores(x, to_float), axes_of(dim, x)); });
  rows.add("_log_softmax", "self dim half_to_float",
           [](In x, In dim, In to_float) { return log_softmax(as_scores(x, to_float), axes_of(dim, x)); });
  rows.add("_softmax_backward_data", "grad_output output dim input_dtype", [](In g, In y, In dim, In dtype) {
    return astype(softmax_gradient(g, y, axes_of(dim, y)), dtype.dtype.value());
  });
  rows.add("_log_softmax_backward_data", "grad_output output dim input_dtype", [](In g, In y, In dim, In dtype) {
    return astype(log_softmax_gradient(g, y, axes_of(dim, y)), dtype.dtype.value());
  });
}

}  // namespace

void add_reduction_rows(Rows& rows) {
  for (const auto add : {add_sums, add_extremes, add_scans, add_softmax}) add(rows);
}

}  // namespace isobit::python::torch
