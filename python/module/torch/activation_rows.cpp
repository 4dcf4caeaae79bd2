#include "isobit/layers.hpp"
#include "rows.hpp"

namespace isobit::python::torch {
namespace {

constexpr Promotion of_floats = Promotion::floats;

Activation gelu_kind(In approximate) {
  check(approximate.text == "none" || approximate.text == "tanh", "approximate must be none or tanh");
  return approximate.text == "tanh" ? Activation::gelu_tanh : Activation::gelu;
}

void add_with_settings(Rows& rows) {
  rows.pointwise("gelu", "self approximate", 1, of_floats, [](In x, In form) { return activate(x, gelu_kind(form)); });
  rows.pointwise("gelu_backward", "grad_output self approximate", 2, of_floats,
                 [](In g, In x, In form) { return activate_gradient(g, x, gelu_kind(form)); });
  rows.pointwise("leaky_relu", "self negative_slope", 1, of_floats,
                 [](In x, In slope) { return activate(x, Activation::leaky_relu, slope.real()); });
  rows.pointwise("leaky_relu_backward", "grad_output self negative_slope self_is_result", 2, of_floats,
                 [](In g, In x, In slope, In is_result) {
                   check(!is_result.flag() || slope.real() >= 0, "a negative slope has no gradient in place");
                   return activate_gradient(g, x, Activation::leaky_relu, slope.real());
                 });
  rows.pointwise("elu", "self alpha scale input_scale", 1, of_floats, [](In x, In alpha, In scale, In inner) {
    return where(x > 0, x * scale.real(), expm1(x * inner.real()) * (alpha.real() * scale.real()));
  });
  rows.pointwise("elu_backward", "grad_output self_or_result alpha scale input_scale is_result", 2, of_floats,
                 [](In g, In x, In alpha, In scale, In inner, In is_result) {
                   check(!is_result.flag() || alpha.real() >= 0, "a negative alpha has no gradient in place");
                   const double depth = alpha.real() * scale.real();
                   const Array below = is_result.flag() ? x + depth : exp(x * inner.real()) * depth;
                   return g * where(x > 0, scale.real(), below * inner.real());
                 });
  rows.pointwise("softplus", "self beta threshold", 1, of_floats, [](In x, In beta, In threshold) {
    const Array scaled = x * beta.real();
    return where(scaled > threshold.real(), x, activate(scaled, Activation::softplus) / beta.real());
  });
  rows.pointwise("softplus_backward", "grad_output self beta threshold", 2, of_floats,
                 [](In g, In x, In beta, In threshold) {
                   const Array scaled = x * beta.real();
                   return where(scaled > threshold.real(), g, activate_gradient(g, scaled, Activation::softplus));
                 });
  rows.pointwise("threshold", "self threshold value", 1, Promotion::numbers,
                 [](In x, In threshold, In value) { return where(x <= threshold.like(x), value.like(x), x); });
  // The result lies as the input does, not as the gradient.
  rows.pointwise("threshold_backward", "self grad_output threshold", 2, Promotion::numbers,
                 [](In x, In g, In threshold) { return where(x <= threshold.like(x), 0, g); });
  rows.pointwise("hardtanh", "self min_val max_val", 1, Promotion::numbers,
                 [](In x, In low, In high) { return clip(x, low.like(x), high.like(x)); });
  rows.pointwise("hardtanh_backward", "grad_output self min_val max_val", 2, of_floats,
                 [](In g, In x, In low, In high) { return where((x <= low.real()) | (x >= high.real()), 0, g); });
  rows.pointwise("hardshrink", "self lambd", 1, of_floats,
                 [](In x, In gap) { return where(abs(x) <= gap.real(), 0, x); });
  rows.pointwise("softshrink", "self lambd", 1, of_floats, [](In x, In gap) {
    check(gap.real() >= 0, "lambda must not be negative");
    return x - clip(x, -gap.real(), gap.real());
  });
  rows.pointwise("hardshrink_backward softshrink_backward", "grad_output grad_out self lambd", 3, of_floats,
                 [](In g, In same, In x, In gap) { return where(abs(x) <= gap.real(), 0, g.is_none() ? same : g); });
  rows.pointwise("_prelu_kernel", "self weight", 2, of_floats,
                 [](In x, In slope) { return where(x > 0, x, x * slope); });
}

void add_dropout(Rows& rows) {
  rows.pointwise("native_dropout", "input p train generator", 1, of_floats,
                 [](Context& context, In x, In p, In train, In generator) {
                   const double dropped = train.is_none() || train.flag() ? p.real() : 0;
                   const Array kept = eval(dropout_mask(context.draw_key(generator), x->shape(), dropped, x->device()));
                   return Results{x * kept * (dropped < 1 ? 1 / (1 - dropped) : 0), kept};
                 });
  rows.pointwise("native_dropout_backward", "grad_output mask scale", 2, of_floats,
                 [](In g, In kept, In scale) { return g * kept * scale.real(); });
}

/// The gates are (batch, 4, units): input, forget, candidate and output. PyTorch keeps them for the gradient.
void add_lstm_cell(Rows& rows) {
  const auto gate = [](const Array& gates, std::int64_t which) { return slice(gates, {Slice{}, which}); };
  const auto kinds = [](const Array& gates) { return reshape(arange(4, DType::i64, gates.device()), {4, 1}); };
  rows.add("_thnn_fused_lstm_cell", "input_gates hidden_gates cx input_bias hidden_bias",
           [=](In fresh, In held, In cell, In bias) {
             if (bias.values) throw Unsupported("it has biases of its own");
             check(cell->ndim() == 2 && fresh->shape() == held->shape(), "the gates do not fit the state");
             const Array sums = reshape(widened(fresh) + widened(held), {cell->shape()[0], 4, cell->shape()[1]});
             const Array gates = eval(where(kinds(sums) == 2, tanh(sums), activate(sums, Activation::sigmoid)));
             const Array wide = fma(gate(gates, 1), widened(cell), gate(gates, 0) * gate(gates, 2));
             const Array next = astype(wide, cell->dtype());
             const Array hidden = astype(gate(gates, 3) * tanh(wide), cell->dtype());
             eval(hidden, next);
             return Results{hidden, next, gates};
           });
  rows.add(
      "_thnn_fused_lstm_cell_backward_impl", "grad_hy grad_cy cx cy workspace has_bias",
      [=](In of_hidden, In of_next, In cell, In next, In gates) {
        const auto or_zero = [&](In gradient) {
          return gradient.values ? widened(gradient) : zeros_like(widened(cell));
        };
        const Array shown = tanh(widened(next));
        const Array of_output = or_zero(of_hidden) * shown;
        const Array of_state = fma(or_zero(of_hidden) * gate(gates, 3), fma(-shown, shown, 1), or_zero(of_next));
        const Array of_cell = astype(of_state * gate(gates, 1), cell->dtype());
        eval(of_output, of_state, of_cell);
        const auto for_each_kind = [](const Array& array) { return expand_dims(array, {1}); };
        const Array kind = kinds(gates);
        const Array partner = where(kind == 1, for_each_kind(widened(cell)),
                                    where(kind == 0, for_each_kind(gate(gates, 2)), for_each_kind(gate(gates, 0))));
        const Array slope = where(kind == 2, fma(-gates, gates, 1), gates * (1 - gates));
        const Array of_gates = slope * where(kind == 3, for_each_kind(of_output), for_each_kind(of_state) * partner);
        return Results{reshape(eval(astype(of_gates, cell->dtype())), {cell->shape()[0], 4 * cell->shape()[1]}),
                       of_cell, std::optional<Array>()};
      });
}

}  // namespace

void add_activation_rows(Rows& rows) {
  for (const auto& [name, kind] : {std::pair<std::string, Activation>{"silu", Activation::silu},
                                   {"mish", Activation::mish},
                                   {"hardswish", Activation::hard_swish},
                                   {"hardsigmoid", Activation::hard_sigmoid}}) {
    rows.pointwise(name, "self", 1, of_floats, [kind = kind](In x) { return activate(x, kind); });
    rows.pointwise(name + "_backward", "grad_output self", 2, of_floats,
                   [kind = kind](In g, In x) { return activate_gradient(g, x, kind); });
  }
  rows.pointwise("relu", "self", 1, Promotion::numbers,
                 [](In x) { return is_float(x->dtype()) ? activate(x, Activation::relu) : maximum(x, 0); });
  rows.pointwise("sigmoid", "self", 1, Promotion::to_float, [](In x) { return activate(x, Activation::sigmoid); });
  rows.pointwise("sigmoid_backward", "grad_output output", 2, of_floats, [](In g, In y) { return g * (y * (1 - y)); });
  rows.pointwise("tanh_backward", "grad_output output", 2, of_floats, [](In g, In y) { return g * fma(-y, y, 1); });
  rows.add("log_sigmoid_forward", "self", [](In x) {
    return Results{laid_out_like(activate(x, Activation::log_sigmoid), x), zeros({0}, x->dtype(), x->device())};
  });
  rows.pointwise("log_sigmoid_backward", "grad_output self buffer", 2, of_floats,
                 [](In g, In x, In /*buffer*/) { return activate_gradient(g, x, Activation::log_sigmoid); });
  add_with_settings(rows);
  add_dropout(rows);
  add_lstm_cell(rows);
}

}  // namespace isobit::python::torch
