#pragma once

#include <cstdint>
#include <optional>

#include "isobit/array.hpp"

// The last two axes hold a matrix, and any before them a batch. A matrix gives the same bits alone or in any batch, and
// a bad one affects no other. docs/linalg.md gives the order of operations.

namespace isobit {

/// How products of f16 or bf16 are added. Every device gives every rule's bits, but not at the same speed.
enum class Accumulate : std::uint8_t {
  sm90,  ///< As on the tensor cores of NVIDIA's Hopper and Blackwell.
  sm80,  ///< As on those of Ampere and Ada.
  fma,   ///< A chain of `fma` in f32, which is the fast one on CPUs and other cards.
};

/// NumPy's `a @ b`: batches broadcast, and an operand with one axis is a vector. Each 4,096 steps of k are a chain of
/// `fma` from +0, or for half types follow the rule, and those pieces are then added. Integers wrap. For half types
/// `dtype` may be f32, the type of their totals.
Array matmul(const Array& a, const Array& b, Accumulate accumulate = Accumulate::sm90,
             std::optional<DType> dtype = std::nullopt);

// The rest work in f32 or f64. Half types become f32, and integers and booleans f64.

/// 0 if a pivot is 0, and NaN if the matrix is not finite.
Array det(const Array& a);

struct SignAndLog {
  /// 1, -1, 0 or NaN.
  Array sign;
  Array logabsdet;
};
SignAndLog slogdet(const Array& a);

/// The x with `a @ x == b`, or NaN where `a` is singular or not finite. As in NumPy 2, `b` is one vector or else
/// matrices, and batches broadcast.
Array solve(const Array& a, const Array& b);

Array inv(const Array& a);

/// The lower triangular L with `L @ L.T == a`, from the lower triangle of `a` alone; or with `upper`, both transposed.
/// NaN where `a` is not positive definite or not finite.
Array cholesky(const Array& a, bool upper = false);

/// The values of a status array, which is u8 and has the shape of the batch.
enum class MatrixStatus : std::uint8_t {
  fine = 0,
  /// A pivot is 0. For `cholesky`, the matrix is not positive definite.
  singular = 1,
  /// An input holds NaN or infinity, or a factor or the solution overflows.
  not_finite = 2,
  /// The estimated reciprocal condition number, in the 1-norm, is under the type's epsilon.
  ill_conditioned = 3,
};

struct WithStatus {
  Array value;
  Array status;
};

struct SignAndLogWithStatus {
  Array sign;
  Array logabsdet;
  Array status;
};

// The same bits as above. Estimating the condition costs about as much as `inv`.
WithStatus det_with_status(const Array& a);
SignAndLogWithStatus slogdet_with_status(const Array& a);
WithStatus solve_with_status(const Array& a, const Array& b);
WithStatus inv_with_status(const Array& a);
WithStatus cholesky_with_status(const Array& a, bool upper = false);

struct WithOrder {
  Array value;
  Array order;
};

/// `cholesky`, and as i64 the order of each matrix's largest leading block that is finite and positive definite.
WithOrder cholesky_with_order(const Array& a, bool upper = false);

}  // namespace isobit
