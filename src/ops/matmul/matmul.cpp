#include <fmt/format.h>

#include "base/dtype_traits.hpp"
#include "core/deferred.hpp"
#include "core/evaluate.hpp"
#include "core/rows.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "isobit/linalg.hpp"
#include "isobit/views.hpp"
#include "ops/matmul/operands.hpp"

namespace isobit {
namespace {

/// Integers wrap alike with or without a sign. Booleans are counted, in 64 bits so that no count wraps to 0.
DType working_type(DType result) {
  switch (dtype_kind(result)) {
    case DTypeKind::floating: return working_float_type(result);
    case DTypeKind::boolean: return DType::u64;
    case DTypeKind::signed_integer:
    case DTypeKind::unsigned_integer: break;
  }
  return item_size(result) == 8 ? DType::u64 : DType::u32;
}

/// A batch by one shared matrix is one tall product, if its rows are evenly spaced.
void fold_batch(matrix_words::IbMatrixArgs& args) {
  if (args.rank != 1 || args.items == 1 || args.b.batch[0] != 0) return;
  if (args.rows == 1) args.a.row = args.a.batch[0];
  if (args.a.batch[0] != args.rows * args.a.row) return;
  args.rows *= args.items;
  args.items = args.extent[0] = 1;
  args.a.batch[0] = 0;
}

class DeferredProduct final : public Deferred {
 public:
  explicit DeferredProduct(ProductJob job) : job_(std::move(job)) {}

  void queue(const Device& device, BufferPtr out, const Epilogue* epilogue) const override {
    ProductJob job = job_;
    job.out = std::move(out);
    job.epilogue = epilogue;
    device.backend().queue(job);
  }

  [[nodiscard]] double kept_bytes() const override {
    const auto kept = [](const BufferPtr& buffer, long uses) {
      return buffer.use_count() == uses ? static_cast<double>(buffer->capacity) : 0;
    };
    return job_.a == job_.b ? kept(job_.a, 2) : kept(job_.a, 1) + kept(job_.b, 1);
  }

 private:
  ProductJob job_;
};

Array multiply(const Array& a, const Array& b, const Shape& batch, const Shape& shape, Accumulate accumulate,
               DType result_type) {
  const DType promoted = promote_types(a.dtype(), b.dtype());
  const DType working = working_type(promoted);
  // Kernels widen halves as they read them.
  const auto read_as = [&](const Array& operand) {
    return is_half(promoted) ? promoted : is_half(operand.dtype()) && working == DType::f32 ? operand.dtype() : working;
  };
  MatrixOperands operands = locate_matrices(batch, astype(a, read_as(a)), astype(b, read_as(b)));
  fold_batch(operands.args);
  ProductJob job{.dtype = working,
                 .a_type = read_as(a),
                 .b_type = read_as(b),
                 .result_type = is_float(result_type) ? result_type : working,
                 .accumulate = is_half(promoted) ? accumulate : Accumulate::fma,
                 .args = operands.args,
                 .a = std::move(operands.a),
                 .b = std::move(operands.b),
                 .out = nullptr};
  return result_of(std::move(job), a.device(), shape, result_type);
}

}  // namespace

Array result_of(ProductJob job, const Device& device, const Shape& shape, DType result_type) {
  const DType stored = job.result_type;
  // Another library may change the memory that it shares as soon as this returns. A result that may not fit says so
  // now.
  if (device.backend().fuses_epilogues() && job.a->sharing == Sharing::none && job.b->sharing == Sharing::none &&
      stored == result_type && byte_count(shape, stored) <= device.info().memory_bytes / 16) {
    return make_deferred(device, stored, shape, std::make_shared<DeferredProduct>(std::move(job)));
  }
  job.out = allocate_for(device, shape, stored);
  device.backend().queue(job);
  return eval(astype(make_dense(device, stored, shape, job.out), result_type));
}

Array matmul(const Array& a, const Array& b, Accumulate accumulate, std::optional<DType> dtype) {
  check_same_device("matmul", a, b);
  if (a.ndim() == 0 || b.ndim() == 0) {
    throw ShapeError(fmt::format("matmul: shapes {} and {} must each have an axis; use * to multiply by a number",
                                 shape_text(a.shape()), shape_text(b.shape())));
  }
  const Array left = a.ndim() == 1 ? slice(a, {NewAxis{}}) : a;
  const Array right = b.ndim() == 1 ? slice(b, {Ellipsis{}, NewAxis{}}) : b;
  const std::int64_t inner = right.shape()[right.ndim() - 2];
  if (a.shape().back() != inner) {
    throw ShapeError(fmt::format("matmul: shapes {} and {} do not fit: a has {} columns, but b has {} rows",
                                 shape_text(a.shape()), shape_text(b.shape()), a.shape().back(), inner));
  }
  const Shape batch = common_batch("matmul", left, right, a, b);
  Shape shape = batch;
  if (a.ndim() > 1) shape.push_back(a.shape()[a.ndim() - 2]);
  if (b.ndim() > 1) shape.push_back(b.shape().back());
  check_shape("matmul", shape);

  const DType promoted = promote_types(a.dtype(), b.dtype());
  const DType result_type = dtype.value_or(promoted);
  if (result_type != promoted && !(is_half(promoted) && result_type == DType::f32)) {
    throw ValueError(fmt::format("matmul: a product of {} and {} cannot have the dtype {}; it can be {}{}",
                                 dtype_name(a.dtype()), dtype_name(b.dtype()), dtype_name(result_type),
                                 dtype_name(promoted), is_half(promoted) ? " or float32" : ""));
  }
  if (accumulate > Accumulate::fma) {
    throw ValueError(fmt::format("matmul: {} is not a rule; use sm90, sm80 or fma", static_cast<int>(accumulate)));
  }
  if (element_count(shape) == 0 || inner == 0) return make_constant(a.device(), result_type, shape, 0);
  return multiply(left, right, batch, shape, accumulate, result_type);
}

IB_FUNCTIONS(matmul, "linalg") {
  rows.add(matmul, "matmul(a, b, /, *, accumulate='sm90', dtype=None)",
           "`a @ b`, in [a fixed order](linalg.md#products). Half types add by the rule that `accumulate` names, and "
           "can give float32. Integers stay integers, and wrap.",
           "rows: w, w.T");
}

}  // namespace isobit
