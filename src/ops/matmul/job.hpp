#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "isobit/linalg.hpp"
#include "runtime/backend.hpp"

namespace isobit {

namespace matrix_words {
using i32 = std::int32_t;
using i64 = std::int64_t;
#include "ops/matmul/kernels/arguments.h"
}  // namespace matrix_words

struct Epilogue;

/// Products of matrices, of which there is at least one element.
struct ProductJob {
  struct Windows {
    matrix_words::IbWindows geometry;
    /// Channels, columns, lines and samples.
    std::array<std::int64_t, 4> extents;
  };

  /// Element (k, j) of a matrix lies at its start plus the k'th of the steps and the j'th of the lanes, which are i32.
  struct Listing {
    BufferPtr steps;
    BufferPtr lanes;
    /// Of all the matrices, without repeats.
    std::int64_t elements;
  };

  /// Of the totals: f32, f64, u32 or u64.
  DType dtype = DType::f32;
  /// Each is `dtype`, or a half type if that is f32.
  DType a_type = dtype;
  DType b_type = dtype;
  DType result_type = dtype;
  /// `fma`, unless both operands have one half type.
  Accumulate accumulate = Accumulate::fma;
  matrix_words::IbMatrixArgs args{};
  BufferPtr a;
  BufferPtr b;
  BufferPtr out;
  /// On a GPU, what may take the results in place of `out`.
  const Epilogue* epilogue = nullptr;
  /// If set, `b` holds pictures, as in window_product.hpp.
  std::optional<Windows> windows = std::nullopt;
  /// On a GPU, what may take the place of `b`'s strides. Those then say only along which side its neighbours lie.
  std::optional<Listing> listing = std::nullopt;

  [[nodiscard]] Work work() const;
  void run(const cpu::Context& context) const;
  void add(gpu::Pipeline& pipeline) const;
  [[nodiscard]] double effort(bool has_fast_f64) const;

  /// Of operands and results.
  [[nodiscard]] double bytes() const;
  /// Unless `accumulate` is `fma`.
  [[nodiscard]] matrix_words::IbTensorRule rule() const;
  /// Says, once in a process, that the device emulates the rule, and which would be fast.
  void note_emulation(const std::string& device, Accumulate fast) const;
};

/// Queues the job, at once or when its result is read.
Array result_of(ProductJob job, const Device& device, const Shape& shape, DType result_type);

/// A batch may repeat one matrix.
double distinct_matrices(const matrix_words::IbMatrixArgs& args, const matrix_words::IbMatrices& matrices);

}  // namespace isobit
