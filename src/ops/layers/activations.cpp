#include <fmt/format.h>

#include <numbers>

#include "core/rows.hpp"
#include "isobit/creation.hpp"
#include "isobit/error.hpp"
#include "isobit/math.hpp"
#include "ops/layers/common.hpp"

namespace isobit {
namespace {

constexpr double root_of_half = std::numbers::sqrt2 / 2;
constexpr double root_of_two_over_pi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double gelu_cubic = 0.044715;

Array logistic(const Array& x) { return 1 / (1 + exp(-x)); }
Array soft_ramp(const Array& x) { return maximum(x, 0) + log1p(exp(-abs(x))); }
Array hard_step(const Array& x) { return clip(x + 3, 0, 6) / 6; }
Array normal_tail(const Array& x) { return fma(erf(x * root_of_half), 0.5, 0.5); }
/// `(1 + tanh(u)) / 2` is the logistic function of `2 * u`, which is cheaper and keeps small values' digits.
Array approximate_tail(const Array& x) {
  return logistic(x * fma(x * x, 2 * root_of_two_over_pi * gelu_cubic, 2 * root_of_two_over_pi));
}

double alpha_of(std::string_view caller, Activation kind, std::optional<double> alpha) {
  if (kind == Activation::leaky_relu) return alpha.value_or(0.01);
  if (alpha && kind != Activation::elu) throw ValueError(fmt::format("{}: alpha is for leaky_relu and elu", caller));
  return alpha.value_or(1);
}

Array activated(const Array& x, Activation kind, double alpha) {
  switch (kind) {
    case Activation::relu: return where(x <= 0, 0, x);
    case Activation::leaky_relu: return where(x > 0, x, x * alpha);
    case Activation::elu: return where(x > 0, x, expm1(x) * alpha);
    case Activation::sigmoid: return logistic(x);
    case Activation::log_sigmoid: return -soft_ramp(-x);
    case Activation::hard_sigmoid: return hard_step(x);
    case Activation::silu: return x / (1 + exp(-x));
    case Activation::hard_swish: return x * hard_step(x);
    case Activation::gelu: return x * normal_tail(x);
    case Activation::gelu_tanh: return x * approximate_tail(x);
    case Activation::softplus: return soft_ramp(x);
    case Activation::mish: return x * tanh(soft_ramp(x));
  }
  throw ValueError(fmt::format("activate: {} is not an activation", static_cast<int>(kind)));
}

Array activated_gradient(const Array& g, const Array& x, Activation kind, double alpha) {
  // The derivative of `x * gate`.
  const auto gated = [&](const Array& gate, const Array& slope) { return g * fma(x, slope, gate); };
  switch (kind) {
    case Activation::relu: return where(x <= 0, 0, g);
    case Activation::leaky_relu: return where(x > 0, g, g * alpha);
    case Activation::elu: return where(x > 0, g, g * (exp(x) * alpha));
    case Activation::sigmoid: return g * (logistic(x) * logistic(-x));
    case Activation::log_sigmoid: return g * logistic(-x);
    case Activation::hard_sigmoid: return where(abs(x) < 3, g / 6, 0);
    case Activation::silu: {
      const Array gate = logistic(x);
      return gated(gate, gate * (1 - gate));
    }
    case Activation::hard_swish: return where(x <= -3, 0, where(x < 3, g * (x / 3 + 0.5), g));
    case Activation::gelu: return gated(normal_tail(x), exp(x * x * -0.5) * (root_of_two_over_pi / 2));
    case Activation::gelu_tanh: {
      const Array gate = approximate_tail(x);
      return gated(gate, gate * (1 - gate) * fma(x * x, 6 * root_of_two_over_pi * gelu_cubic, 2 * root_of_two_over_pi));
    }
    case Activation::softplus: return g * logistic(x);
    case Activation::mish: {
      const Array gate = tanh(soft_ramp(x));
      return gated(gate, logistic(x) * fma(-gate, gate, 1));
    }
  }
  throw ValueError(fmt::format("activate_gradient: {} is not an activation", static_cast<int>(kind)));
}

}  // namespace

Array activate(const Array& x, Activation kind, std::optional<double> alpha) {
  return astype(activated(layers::working("activate", x), kind, alpha_of("activate", kind, alpha)), x.dtype());
}

Array activate_gradient(const Array& gradient, const Array& x, Activation kind, std::optional<double> alpha) {
  constexpr std::string_view caller = "activate_gradient";
  layers::check_alike(caller, gradient, x);
  return astype(activated_gradient(layers::working(caller, gradient), layers::working(caller, x), kind,
                                   alpha_of(caller, kind, alpha)),
                x.dtype());
}

Array dropout_mask(Key key, const Shape& shape, double probability, const Device& device) {
  if (!(probability >= 0 && probability <= 1)) {
    throw ValueError(fmt::format("dropout: the probability must be from 0 to 1, but is {}", probability));
  }
  if (probability == 1) return zeros(shape, DType::boolean, device);
  // Half the words of `bernoulli`, and fine enough.
  return random_bits(key, shape, DType::u32, device) >= layers::dropout_threshold(probability);
}

Array dropout(const Array& x, double probability, Key key) {
  const Array wide = layers::working("dropout", x);
  const Array kept = dropout_mask(key, x.shape(), probability, x.device());
  return astype(wide * where(kept, full({}, 1 / (1 - probability), wide.dtype(), x.device()), 0), x.dtype());
}

constexpr registry::Words words_of(Activation /*tag*/) {
  return {
      "an activation",
      "relu, leaky_relu, elu, sigmoid, log_sigmoid, hard_sigmoid, silu, hard_swish, gelu, gelu_tanh, softplus, mish"};
}

IB_FUNCTIONS(activations, "layers") {
#define IB_EACH_ACTIVATION(arguments)                                                                               \
  "relu: " arguments "'relu'; leaky: " arguments "'leaky_relu'; elu: " arguments "'elu', 0.5; sigmoid: " arguments  \
  "'sigmoid'; log_sigmoid: " arguments "'log_sigmoid'; hard_sigmoid: " arguments "'hard_sigmoid'; silu: " arguments \
  "'silu'; hard_swish: " arguments "'hard_swish'; gelu: " arguments "'gelu'; gelu_tanh: " arguments                 \
  "'gelu_tanh'; softplus: " arguments "'softplus'; mish: " arguments "'mish'"
  rows.add(activate, "nn.activate(x, kind, alpha=None)",
           "An activation function. `alpha` is for `leaky_relu` (0.01) and `elu` (1).", IB_EACH_ACTIVATION("w, "));
  rows.add(activate_gradient, "nn.activate_gradient(gradient, x, kind, alpha=None)", "The gradient of its input.",
           IB_EACH_ACTIVATION("a, w, "));
#undef IB_EACH_ACTIVATION
  rows.add(dropout, "nn.dropout(x, probability, key)",
           "Zeroes each element with that probability, and scales the others up. With the same key it is its own "
           "gradient.",
           "float32: w, 0.3, key");
}

}  // namespace isobit
