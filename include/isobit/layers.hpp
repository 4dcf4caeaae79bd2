#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "isobit/linalg.hpp"
#include "isobit/random.hpp"
#include "isobit/reductions.hpp"

// The layers of neural networks, and their gradients. docs/layers.md gives the order of each. They take floats, and
// half types work in f32. Pictures are (batch, channels, ...) with 1 to 3 more axes. A `gradient` is that of the
// layer's result. Only `embedding` waits for the device.

namespace isobit {

enum class Activation : std::uint8_t {
  relu,
  leaky_relu,
  elu,
  sigmoid,
  log_sigmoid,
  hard_sigmoid,
  silu,
  hard_swish,
  gelu,
  gelu_tanh,
  softplus,
  mish
};

/// `alpha` is for `leaky_relu`, where it is 0.01 by default, and for `elu`, where it is 1.
Array activate(const Array& x, Activation kind, std::optional<double> alpha = std::nullopt);
Array activate_gradient(const Array& gradient, const Array& x, Activation kind,
                        std::optional<double> alpha = std::nullopt);

/// Which elements `dropout` keeps.
Array dropout_mask(Key key, const Shape& shape, double probability, const Device& device = Device::preferred());
/// Zeroes each element with that probability, and scales the others up. With the same key it is its own gradient.
Array dropout(const Array& x, double probability, Key key);

struct LayerGradients {
  Array input;
  Array weight;
  Array bias;
};

/// `x @ weight.T + bias`.
Array linear(const Array& x, const Array& weight, const std::optional<Array>& bias = std::nullopt,
             Accumulate accumulate = Accumulate::sm90);
LayerGradients linear_gradients(const Array& gradient, const Array& x, const Array& weight,
                                Accumulate accumulate = Accumulate::sm90);

/// The rows of `table` at `indices`, as `take` gives them.
Array embedding(const Array& table, const Array& indices);
/// For each of `rows` rows, the true sum of the gradients at the indices that name it. Other indices are left out.
Array embedding_gradient(const Array& gradient, const Array& indices, std::int64_t rows);

/// How a window moves. Each list has a number for each axis of the picture, or one for all.
struct Sliding {
  Shape stride = {1};
  Shape padding = {0};
  Shape dilation = {1};
};

/// `weight` is (outputs, channels / groups, ...). As is usual, it is not flipped.
Array convolution(const Array& x, const Array& weight, const std::optional<Array>& bias = std::nullopt,
                  const Sliding& sliding = {}, std::int64_t groups = 1, Accumulate accumulate = Accumulate::sm90);
/// The gradient of the input of that convolution, given that of its result as `x`. `output_padding` lengthens the
/// result, which is otherwise the least that fits.
Array transposed_convolution(const Array& x, const Array& weight, const std::optional<Array>& bias = std::nullopt,
                             const Sliding& sliding = {}, std::int64_t groups = 1, const Shape& output_padding = {0},
                             Accumulate accumulate = Accumulate::sm90);
/// `kernel` is the weight's shape after its first two axes. For a transposed convolution, exchange `gradient` and `x`.
Array convolution_weight_gradient(const Array& gradient, const Array& x, const Shape& kernel,
                                  const Sliding& sliding = {}, std::int64_t groups = 1,
                                  Accumulate accumulate = Accumulate::sm90);

struct Pooling {
  Shape kernel;
  /// By default, the kernel.
  std::optional<Shape> stride = std::nullopt;
  Shape padding = {0};
  /// For maxima.
  Shape dilation = {1};
  /// Whether a last window may pass the padding's end.
  bool ceil_mode = false;
  /// For averages, as is the next: what to divide by in place of a window's count.
  bool counts_padding = true;
  std::optional<std::int64_t> divisor = std::nullopt;
};

struct Maxima {
  Array values;
  /// Of the first maximum of each window, in row-major order within its channel.
  Array indices;
};

/// It takes integers too. In the gradients, `shape` is that of `x`.
Maxima max_pool(const Array& x, const Pooling& pooling);
Array max_pool_gradient(const Array& gradient, const Array& indices, const Shape& shape, const Pooling& pooling);
Array average_pool(const Array& x, const Pooling& pooling);
Array average_pool_gradient(const Array& gradient, const Shape& shape, const Pooling& pooling);

/// PyTorch's modes. `area` is its adaptive average pooling.
enum class Resampler : std::uint8_t { nearest, nearest_exact, linear, cubic, area };

struct Resampling {
  Resampler mode = Resampler::linear;
  /// For `linear` and `cubic`, as is the next.
  bool align_corners = false;
  bool antialias = false;
  /// For each axis, the magnification to use in place of the ratio of the sizes, if it is above 0.
  std::vector<double> scales = {};
};

/// Resizes the last axes to `size`. Integers are rounded, and clipped to their type. In the gradient, `size` is that of
/// `x`.
Array interpolate(const Array& x, const Shape& size, const Resampling& resampling = {});
Array interpolate_gradient(const Array& gradient, const Shape& size, const Resampling& resampling = {});

enum class GridPadding : std::uint8_t { zeros, border, reflection };

struct GridSampling {
  /// `nearest`, `linear` or `cubic`.
  Resampler mode = Resampler::linear;
  GridPadding padding = GridPadding::zeros;
  bool align_corners = false;
};

struct GridGradients {
  Array input;
  Array grid;
};

/// `grid` is (batch, ..., axes), and holds places from -1 to 1, that along the last axis of `x` first.
Array grid_sample(const Array& x, const Array& grid, const GridSampling& sampling = {});
GridGradients grid_sample_gradients(const Array& gradient, const Array& x, const Array& grid,
                                    const GridSampling& sampling = {});

/// In f32 or f64. They broadcast to the input.
struct Moments {
  /// Nothing for an RMS norm, whose `variance` is the mean square.
  std::optional<Array> mean;
  Array variance;
  /// `1 / sqrt(variance + epsilon)`.
  Array scale;
};

Moments moments(const Array& x, const Axes& axes, double epsilon, bool centers = true);

/// `(x - mean) * scale * weight + bias`. Over the last axes that is a layer or RMS norm, and over all but the channels
/// a batch norm. For a group norm, split the channels into groups first. `weight` and `bias` broadcast to `x`.
Array normalize(const Array& x, const std::optional<Array>& mean, const Array& scale,
                const std::optional<Array>& weight = std::nullopt, const std::optional<Array>& bias = std::nullopt);

struct Normalized {
  Array values;
  std::optional<Array> mean;
  Array scale;
};

/// `normalize` with the `moments` of `x` itself. Over the last axes it reads `x` once.
Normalized normalize_over(const Array& x, const Axes& axes, double epsilon, bool centers = true,
                          const std::optional<Array>& weight = std::nullopt,
                          const std::optional<Array>& bias = std::nullopt);

/// Where the moments are those of `x` itself. The gradients of weight and bias have the shape and type of `weight`.
LayerGradients normalize_gradients(const Array& gradient, const Array& x, const std::optional<Array>& mean,
                                   const Array& scale, const Array& weight);

/// `y` is the result of `softmax` or `log_softmax`.
Array softmax_gradient(const Array& gradient, const Array& y, const Axes& axes);
Array log_softmax_gradient(const Array& gradient, const Array& y, const Axes& axes);

/// Each sample's loss. The classes lie along axis 1, or the only one. NaN for a target that is no class.
Array negative_log_likelihood(const Array& log_probabilities, const Array& targets);
/// `shape` is that of the log-probabilities.
Array negative_log_likelihood_gradient(const Array& gradient, const Array& targets, const Shape& shape);
Array cross_entropy(const Array& logits, const Array& targets);
Array cross_entropy_gradient(const Array& gradient, const Array& logits, const Array& targets);

struct Attending {
  /// Broadcasts to (..., heads, queries, keys). Booleans say which keys are seen, and floats are added to the scores.
  std::optional<Array> mask = std::nullopt;
  /// Whether query `i` sees only the keys up to `i`.
  bool is_causal = false;
  /// By default, 1 over the root of the length of a query.
  std::optional<double> scale = std::nullopt;
  double dropout = 0;
  /// Needed for dropout.
  std::optional<Key> dropout_key = std::nullopt;
  Accumulate accumulate = Accumulate::sm90;
};

struct Attended {
  Array output;
  /// For the gradients: (2, ..., heads, queries), each query's highest score and the sum of its weights.
  Array statistics;
};

struct AttentionGradients {
  Array query;
  Array key;
  Array value;
  /// That of every score, in the type of the queries.
  std::optional<Array> mask;
};

/// `softmax(query @ key.mT * scale + mask) @ value`, in memory that is linear in the sequence. Each is (..., heads,
/// length, width). Keys and values may have fewer heads, each of which then serves neighbouring ones of the queries. A
/// query that sees no key gives 0.
Attended attention(const Array& query, const Array& key, const Array& value, const Attending& attending = {});
AttentionGradients attention_gradients(const Array& gradient, const Array& query, const Array& key, const Array& value,
                                       const Attended& attended, const Attending& attending = {},
                                       bool wants_mask = false);

}  // namespace isobit
