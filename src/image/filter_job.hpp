#pragma once

#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "isobit/dtype.hpp"
#include "runtime/backend.hpp"

namespace isobit {

namespace image_words {
using i64 = std::int64_t;
#include "image/kernels/arguments.h"
}  // namespace image_words

/// Down the columns and then along the rows, with no array in between. Input and output have one type.
struct SymmetricFilter {
  static constexpr std::int64_t most_radius = 48;
  /// Of the horizontal radius times the channels.
  static constexpr std::int64_t most_reach = 192;

  /// Each from the centre outward.
  std::vector<float> vertical;
  std::vector<float> horizontal;
};

/// One term of a sum over a pixel's surroundings.
struct alignas(16) FilterTap {
  std::int32_t down;
  std::int32_t right;
  float weight;
};

struct TapFilter {
  /// At least one, in row-major order.
  std::int64_t count;
  BufferPtr taps;
};

/// Gives one axis a new length, with the tables of image/kernels/resize_weights.h.
struct ResamplingFilter {
  bool is_vertical;
  std::int64_t length;
  std::int64_t taps;
  BufferPtr firsts;
  BufferPtr weights;
  /// For the CPU alone: the rows' new length, which they get while they are in the cache.
  std::shared_ptr<const ResamplingFilter> then_rows = nullptr;
};

/// Each output is a chain of f32 `fma` that starts from +0 and goes through its inputs in rising position. The image
/// has at least one element. Both types are u8, u16 or f32, and if they differ, one is f32.
struct FilterJob {
  image_words::IbImage image{};
  DType input_type = DType::f32;
  DType output_type = DType::f32;
  BufferPtr input;
  BufferPtr output;
  std::variant<SymmetricFilter, TapFilter, ResamplingFilter> filter;

  [[nodiscard]] Work work() const;
  void run(const cpu::Context& context) const;
  void add(gpu::Pipeline& pipeline) const;
};

}  // namespace isobit
