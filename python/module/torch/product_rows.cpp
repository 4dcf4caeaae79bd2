// Matrix products, attention and factorisations.

#include "isobit/layers.hpp"
#include "rows.hpp"

namespace isobit::python::torch {
namespace {

struct Ranks {
  const char* product;
  const char* with_addend;
  int left;
  int right;
};

Array product(const Array& a, const Array& b, const Ranks& ranks, std::optional<DType> dtype) {
  check(a.ndim() == ranks.left && b.ndim() == ranks.right && a.dtype() == b.dtype() && a.dtype() != DType::boolean &&
            (ranks.left < 3 || a.shape()[0] == b.shape()[0]),
        "the operands' shapes or types do not fit");
  return matmul(a, b, bridge().accumulate, dtype);
}

/// A plain product is rounded before the addend comes, since PyTorch fuses the two or not by the input's strides.
Array product_and_addend(In addend, const Array& a, const Array& b, In beta, In alpha, const Ranks& ranks, In dtype) {
  const DType result = dtype.dtype.value_or(a.dtype());
  check(addend->dtype() == result || addend->dtype() == a.dtype(), "the operands' types differ");
  Array total = widened(product(a, b, ranks, alpha.real() == 1 ? result : working_type(result)));
  const Array added = broadcast_to(addend.like(total), total.shape());
  if (alpha.real() != 1) total = alpha.real() == 0 ? zeros_like(total) : total * alpha.like(total);
  if (beta.real() != 0) total = beta.real() == 1 ? total + added : fma(added, beta.like(total), total);
  return astype(total, result);
}

Attending attending(In mask, In dropout, In is_causal, In scale, In seed) {
  return {.mask = mask.values,
          .is_causal = is_causal.flag(),
          .scale = scale.number ? std::optional(scale.real()) : std::nullopt,
          .dropout = dropout.real(),
          .dropout_key = Key(seed.scalar().bits()),
          .accumulate = bridge().accumulate};
}

}  // namespace

void add_product_rows(Rows& rows) {
  // The operands have other names in each schema, of which one is given.
  const auto given = [](In a, In b, In c) -> In { return a.values ? a : b.values ? b : c; };
  for (const Ranks& ranks : {Ranks{"mm", "addmm", 2, 2}, Ranks{"bmm", "baddbmm", 3, 3}, Ranks{"mv", "addmv", 2, 1}}) {
    rows.add(ranks.product, "self mat2 vec out_dtype", [=](In a, In matrix, In vector, In dtype) {
      return product(a, given(matrix, vector, vector), ranks, dtype.dtype);
    });
    rows.add(ranks.with_addend, "self mat1 batch1 mat mat2 batch2 vec beta alpha out_dtype",
             [=](In addend, In a1, In a2, In a3, In b1, In b2, In b3, In beta, In alpha, In dtype) {
               return product_and_addend(addend, given(a1, a2, a3), given(b1, b2, b3), beta, alpha, ranks, dtype);
             });
  }
  rows.add("dot vdot", "self tensor other", [=](In a, In tensor, In other) {
    const Array& b = given(tensor, other, other);
    check(a->dtype() == b.dtype() && a->shape() == b.shape() && b.dtype() != DType::boolean, "the vectors do not fit");
    return astype(dot(a, b), b.dtype());
  });

  rows.add("attention", "query key value mask dropout is_causal scale seed",
           [](In q, In k, In v, In mask, In dropout, In is_causal, In scale, In seed) {
             const Attended found = attention(q, k, v, attending(mask, dropout, is_causal, scale, seed));
             return Results{laid_out_like(found.output, q), found.statistics};
           });
  rows.add(
      "attention_gradients", "gradient query key value output statistics mask dropout is_causal scale seed wants_mask",
      [](In g, In q, In k, In v, In output, In statistics, In mask, In dropout, In is_causal, In scale, In seed,
         In wants_mask) {
        const AttentionGradients all = attention_gradients(
            g, q, k, v, {output, statistics}, attending(mask, dropout, is_causal, scale, seed), wants_mask.flag());
        return Results{laid_out_like(all.query, q), laid_out_like(all.key, k), laid_out_like(all.value, v), all.mask};
      });

  rows.add("broadcast_product", "left right", [](In a, In b) { return matmul(a, b, bridge().accumulate); });
  rows.add("lower_factor", "matrices", [](In a) {
    const auto [factor, order] = cholesky_with_order(a);
    return Results{factor, astype(where(order == a->shape().back(), 0, order + 1), DType::i32)};
  });
}

}  // namespace isobit::python::torch
