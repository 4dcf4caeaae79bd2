#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>

#include "base/shape.hpp"
#include "ir/program.hpp"
#include "isobit/array.hpp"
#include "runtime/memory_pool.hpp"

namespace isobit {

using NodePtr = std::shared_ptr<Node>;

class Deferred;
struct Labels;

/// How a node gets its values. Operands broadcast to the node's shape.
struct Recipe {
  Op op = Op::scalar;
  std::array<NodePtr, 3> operands{};
  /// For `load`.
  BufferPtr buffer{};
  /// In place of that, what is yet to fill it. See deferred.hpp.
  std::shared_ptr<const Deferred> deferred{};
  /// For `load` and `position`.
  std::int64_t offset = 0;
  Strides strides{};
  /// For `scalar`.
  std::uint64_t bits = 0;
  /// For `progression`.
  std::shared_ptr<const ProgressionWords> words{};
};

/// What an `Array` points at. Its values never change, but once they are computed its recipe becomes a load, which
/// lets go of its operands. A graph is no larger than one program, so recursion over it is shallow.
struct Node : std::enable_shared_from_this<Node> {
  Node(Device its_device, DType its_dtype, Shape its_shape, Recipe&& its_recipe);

  const Device device;
  const DType dtype;
  const Shape shape;
  /// The colour profile and texts of the picture file that the values come from. Set before the node is shared.
  std::shared_ptr<const Labels> labels;

  // The rest is guarded by `lock_graph`.
  Recipe recipe;
  /// An estimate, which counts shared operands once per use.
  Footprint footprint;
  /// The sizes of the buffers that it reads, likewise.
  double input_bytes = 0;
  /// The last walk that reached this node, and the instruction that it became.
  std::uint64_t walk = 0;
  std::uint16_t instruction = 0;
};

/// Held while recipes are read or replaced, never while a device works.
std::unique_lock<std::mutex> lock_graph();

/// A copy of the node's recipe as it is now. If it is a load, it has its buffer.
Recipe recipe_of(Node& node);

/// What the recipe's own instruction adds to a program.
Footprint own_footprint(Op op);

Array make_array(const Device& device, DType dtype, Shape shape, Recipe recipe);

/// Row-major elements from the start of `buffer`.
Array make_dense(const Device& device, DType dtype, const Shape& shape, BufferPtr buffer);

/// Hands the labels of `source` on to an array that has just been made from it.
Array with_labels_of(const Array& source, Array result);

/// `bits` everywhere.
Array make_constant(const Device& device, DType dtype, Shape shape, std::uint64_t bits);

/// The i64 values 0, 1, 2, ... in row-major order.
Array make_positions(const Device& device, const Shape& shape);

/// Throws `ValueError` unless both are on one device.
void check_same_device(std::string_view caller, const Array& a, const Array& b);

}  // namespace isobit
