// Constants, ranges and random numbers, which fill a tensor.

#include <cmath>
#include <numbers>

#include "isobit/joining.hpp"
#include "rows.hpp"

namespace isobit::python::torch {
namespace {

Array unit_draws(const Context& context, const Shape& shape, DType dtype, In generator) {
  return uniform(context.draw_key(generator), shape, dtype, {}, context.device());
}

Array normal_draws(const Context& context, const Shape& shape, DType dtype, In generator) {
  check(is_float(dtype), "only floats are supported");
  return normal(context.draw_key(generator), shape, working_type(dtype), {}, context.device());
}

/// Each element's first draw that `propose` accepts, by giving no NaN. The host must not wait for a GPU to know when
/// all have one, so that runs as many rounds as leave an element without at a chance under 2^-56.
Array by_rejection(Key key, int rounds, const Array& otherwise, const std::function<Array(Key)>& propose) {
  Array values = eval(propose(key.child(0)));
  for (int round = 1; round < rounds; ++round) {
    if (values.device().kind() == DeviceKind::cpu && !any(isnan(values)).item<bool>()) break;
    values = eval(where(isnan(values), propose(key.child(round)), values));
  }
  return where(isnan(values), otherwise, values);
}

/// By Marsaglia and Tsang's method, which accepts 95% or more.
Array gamma_draws(Key key, const Array& shape) {
  const auto waits = [&](Key own) { return exponential(own, shape.shape(), DType::f64, 1, shape.device()); };
  const Array d = eval(where(shape < 1, shape + 1, shape) - 1.0 / 3);
  const Array draws = by_rejection(key.child(0), 13, d, [&](Key own) {
    const Array x = normal(own.child(0), shape.shape(), DType::f64, {}, shape.device());
    const Array cube = pow(1 + x / sqrt(9 * d), 3);
    return where(-waits(own.child(1)) < x * x / 2 + d * (1 - cube + log(cube)), d * cube, not_a_number);
  });
  return draws * where(shape < 1, exp(-waits(key.child(1)) / shape), 1);
}

/// By inversion below a rate of 10, and above by Hoermann's transformed rejection, which accepts 75% or more.
Array poisson_draws(Key key, const Array& rate) {
  const auto units = [&](Key own) { return uniform(own, rate.shape(), DType::f64, {}, rate.device()); };
  const Array small = eval(minimum(rate, 10));
  Array rest = units(key.child(0));
  Array chance = exp(-small);
  Array counts = zeros_like(rate);
  for (int count = 1; count < 50; ++count) {
    rest -= chance;
    chance *= small / count;
    counts += (rest >= 0) & (chance > 0);
    if (count % 16 == 0) eval(rest, chance, counts);
  }
  const Array large = eval(maximum(rate, 10));
  const Array b = eval(0.931 + 2.53 * sqrt(large));
  const Array a = -0.059 + 0.02483 * b;
  const Array draws = by_rejection(key.child(1), 28, floor(large), [&](Key own) {
    const Array u = units(own.child(0)) - 0.5;
    const Array edge = 0.5 - abs(u);
    const Array k = floor((2 * a / edge + b) * u + large + 0.43);
    const Array hat = units(own.child(1)) * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b);
    eval(k, hat);
    return where((rate < 10) | ((k >= 0) & (log(hat) <= k * log(large) - large - log_gamma(k + 1))), k, not_a_number);
  });
  return where(rate < 10, counts, draws);
}

void add_ranges(Rows& rows) {
  rows.add("arange", "start end step", [](Context& context, In start, In end, In step) {
    const DType dtype = context.out_type().value();
    const double steps = (end.real() - start.real()) / step.real(1);
    const double length = std::ceil(steps);
    check(steps >= 0 && length < 0x1p62 && dtype != DType::boolean, "the bounds and the step make no range");
    const auto is_whole = [](In bound) { return !bound.number || bound.number->dtype() != DType::f64; };
    if (is_whole(start) && is_whole(end) && is_whole(step)) {
      const Array whole =
          arange(start.number.value_or(0), end.scalar(), step.number.value_or(1), DType::i64, context.device());
      return astype(whole, dtype);
    }
    const Array places = arange(static_cast<std::int64_t>(length), DType::i64, context.device());
    if (dtype == DType::i64)
      return places * static_cast<std::int64_t>(step.real(1)) + static_cast<std::int64_t>(start.real());
    return astype(fma(astype(places, DType::f64), step.real(1), start.real()), dtype);
  });
  rows.add("linspace", "start end steps", [](Context& context, In start, In end, In steps) {
    const DType dtype = context.out_type().value();
    const auto bound = [&](In given) { return is_float(dtype) ? given.real() : std::trunc(given.real()); };
    return astype(linspace(bound(start), bound(end), steps.integer(), true, is_float(dtype) ? dtype : DType::f64,
                           context.device()),
                  dtype);
  });
}

/// PyTorch's own kernels do this in eager mode. On a tape these stand for them, and fuse.
void add_movers(Rows& rows) {
  const auto values = [](const Context& context, In given) {
    return given.values ? *given.values : constant(given.scalar(), context.out_type().value(), context.device());
  };
  rows.pointwise("filled", "value", 1, Promotion::none,
                 [=](Context& context, In value) { return broadcast_to(values(context, value), context.out_shape()); });
  rows.pointwise("chosen", "condition first second", 3, Promotion::none,
                 [=](Context& context, In condition, In first, In second) {
                   return where(condition, values(context, first), values(context, second));
                 });
}

void add_continuous(Rows& rows) {
  rows.pointwise("uniform", "self from to generator", 1, Promotion::none,
                 [](Context& context, In x, In low, In high, In generator) {
                   const Key key = context.draw_key(generator);
                   const auto rounded = [&](In bound) {
                     return astype(constant(bound.real(), x->dtype(), Device::cpu()), DType::f64).item<double>();
                   };
                   check(is_float(x->dtype()) && low.real() <= high.real(), "the range is empty, or not of floats");
                   return rounded(low) == rounded(high)
                              ? full_like(x, low.real())
                              : uniform(key, x->shape(), x->dtype(), {low.real(), high.real()}, x->device());
                 });
  rows.pointwise(
      "normal", "mean std generator", 2, Promotion::floats, [](Context& context, In mean, In deviation, In generator) {
        context.require(deviation >= 0, "the deviation must not be negative");
        return fma(normal_draws(context, (mean + deviation).shape(), mean->dtype(), generator), deviation, mean);
      });
  for (const bool is_exponent : {false, true}) {
    rows.pointwise(is_exponent ? "log_normal" : "normal", "self mean std generator", 1, Promotion::floats,
                   [=](Context& context, In x, In mean, In deviation, In generator) {
                     check(deviation.real() > 0 || (deviation.real() == 0 && !is_exponent),
                           "the deviation is out of range");
                     const Array values =
                         fma(normal_draws(context, x->shape(), x->dtype(), generator), deviation.real(), mean.real());
                     return is_exponent ? exp(values) : values;
                   });
  }
  rows.pointwise(
      "exponential", "self lambd generator", 1, Promotion::floats, [](Context& context, In x, In rate, In generator) {
        check(rate.real() > 0, "the rate must be positive");
        // Sampling divides by these, so none may be 0, even in float16.
        const Array values = exponential(context.draw_key(generator), x->shape(), x->dtype(), 1, x->device());
        return maximum(values, x->dtype() == DType::f64 ? 0x1p-54 : 0x1p-24) / rate.real();
      });
  rows.pointwise("gamma_draws", "shape generator", 1, Promotion::floats, [](Context& context, In shape, In generator) {
    return gamma_draws(context.draw_key(generator), astype(shape, DType::f64));
  });
  rows.pointwise("cauchy", "self median sigma generator", 1, Promotion::floats,
                 [](Context& context, In x, In median, In width, In generator) {
                   check(width.real() > 0, "sigma must be positive");
                   return fma(tan((unit_draws(context, x->shape(), x->dtype(), generator) - 0.5) * std::numbers::pi),
                              width.real(), median.real());
                 });
}

void add_discrete(Rows& rows) {
  rows.pointwise("bernoulli", "self p generator", 1, Promotion::none, [](Context& context, In x, In p, In generator) {
    if (p.number) return astype(bernoulli(context.draw_key(generator), x->shape(), p.real(), x->device()), x->dtype());
    const Array chances = broadcast_to(widened(p.values ? p : x), x->shape());
    context.require((chances >= 0) & (chances <= 1), "a probability is outside [0, 1]");
    return astype(unit_draws(context, x->shape(), chances.dtype(), generator) < chances, x->dtype());
  });
  rows.pointwise("poisson", "self generator", 1, Promotion::floats, [](Context& context, In rate, In generator) {
    context.require(isfinite(rate) & (rate >= 0), "a rate is negative or not finite");
    return poisson_draws(context.draw_key(generator), astype(rate, DType::f64));
  });
  rows.pointwise("geometric", "self p generator", 1, Promotion::none, [](Context& context, In x, In p, In generator) {
    check(p.real() > 0 && p.real() < 1, "the probability must be between 0 and 1");
    const Array waits = exponential(context.draw_key(generator), x->shape(), DType::f64, 1, x->device());
    return astype(floor(waits / -log1p(constant(-p.real(), DType::f64, x->device()))) + 1, x->dtype());
  });
  rows.pointwise("random", "self from to generator", 1, Promotion::none,
                 [](Context& context, In x, In low, In high, In generator) {
                   // A float type goes as far as it holds every integer.
                   const DType dtype = x->dtype();
                   const std::uint64_t end =
                       (std::uint64_t{1} << std::min(dtype_info(dtype).precision, 63)) + (is_float(dtype) ? 1 : 0);
                   const DType drawn = is_float(dtype) ? DType::i64 : dtype == DType::boolean ? DType::u8 : dtype;
                   check(dtype != DType::boolean || high.real() <= 2, "booleans are below 2");
                   return astype(integers(context.draw_key(generator), x->shape(), low.number.value_or(0),
                                          high.number.value_or(end), drawn, x->device()),
                                 dtype);
                 });
  rows.add("randperm", "n generator", [](Context& context, In count, In generator) {
    const DType dtype = context.out_type().value();
    check(count.real() - 1 <= std::ldexp(1.0, dtype_info(dtype).precision) - (is_float(dtype) ? 0 : 1),
          "the type cannot hold the count");
    return astype(permutation(context.draw_key(generator), count.integer(), context.device()), dtype);
  });
}

}  // namespace

void add_filling_rows(Rows& rows) {
  for (const auto add : {add_ranges, add_movers, add_continuous, add_discrete}) add(rows);
}

}  // namespace isobit::python::torch
