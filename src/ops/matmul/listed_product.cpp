#include "ops/matmul/listed_product.hpp"

#include "base/dtype_traits.hpp"
#include "core/evaluate.hpp"
#include "ops/matmul/operands.hpp"

namespace isobit {

Array times_listed(const Array& a, const ListedMatrices& b, Accumulate accumulate) {
  const Shape batch = common_batch("matmul", a, b.firsts, a, b.firsts);
  MatrixOperands operands = locate_matrices(batch, a, b.firsts);
  matrix_words::IbMatrixArgs& args = operands.args;
  args.columns = b.columns.size();
  args.b.row = b.lie_along_columns ? 1 : 2;
  args.b.column = b.lie_along_columns ? 2 : 1;
  return result_of({.dtype = working_float_type(a.dtype()),
                    .a_type = a.dtype(),
                    .b_type = a.dtype(),
                    .result_type = a.dtype(),
                    .accumulate = is_half(a.dtype()) ? accumulate : Accumulate::fma,
                    .args = args,
                    .a = std::move(operands.a),
                    .b = std::move(operands.b),
                    .out = nullptr,
                    .listing = ProductJob::Listing{dense_buffer(b.rows), dense_buffer(b.columns), b.elements}},
                   a.device(), with_axes(batch, {args.rows, args.columns}), a.dtype());
}

}  // namespace isobit
