#include "ops/index/copy.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/evaluate.hpp"
#include "core/fusion.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/views.hpp"
#include "ops/index/move_job.hpp"

namespace isobit {
namespace {

/// A load of the array's elements. Views and constants are not expanded.
Recipe stored_form(const Array& array) {
  Recipe recipe = recipe_of(*array.node());
  if (recipe.op == Op::load) return recipe;
  if (recipe.op == Op::scalar) {
    // A kernel writes it, since an upload could make the host wait.
    return {.op = Op::load,
            .buffer = dense_buffer(make_constant(array.device(), array.dtype(), {}, recipe.bits)),
            .strides = Strides(array.shape().size(), 0)};
  }
  const DenseData data = dense_data(array);
  return {.op = Op::load, .buffer = data.buffer, .offset = data.offset, .strides = row_major_strides(array.shape())};
}

Stream stream_of(std::int64_t offset, const Strides& strides) {
  Stream stream{.offset = offset};
  std::ranges::copy(strides, stream.strides.begin());
  return stream;
}

/// Reads `from` and writes `out`, both of this shape.
Move move_of(const Shape& shape, DType dtype, const Buffer& out, const Stream& to, const Recipe& from,
             const Stream& index = {}) {
  const auto rank = static_cast<int>(shape.size());
  Layout layout{.rank = rank, .kept_rank = rank, .streams = {to, stream_of(from.offset, from.strides), index}};
  std::ranges::copy(shape, layout.extents.begin());
  Move move{.out = out.handle, .in = from.buffer->handle, .element_bytes = static_cast<std::int64_t>(item_size(dtype))};
  move.place(layout);
  return move;
}

Array moved_by_index(const Array& first, const Recipe& from, const Buffer& indices, const Stream& index,
                     ChosenAxis chosen, MemoryHandle fault) {
  const Shape& shape = first.shape();
  BufferPtr result = allocate_for(first.device(), shape, first.dtype());
  Move move = move_of(shape, first.dtype(), *result, stream_of(0, row_major_strides(shape)), from, index);
  move.index = indices.handle;
  move.fault = fault;
  move.chosen_length = chosen.length;
  move.chosen_stride = chosen.stride;
  first.device().backend().submit(JobOf(MoveJob{{&move, 1}}));
  return make_dense(first.device(), first.dtype(), shape, std::move(result));
}

Shape with_length(Shape shape, std::size_t axis, std::int64_t length) {
  shape[axis] = length;
  return shape;
}

/// `stream` is the array as a load or as positions.
Array gather_stream(const Array& array, Recipe stream, std::size_t axis, const Array& indices,
                    MemoryHandle fault = nullptr) {
  const ChosenAxis chosen{array.shape()[axis], std::exchange(stream.strides[axis], 0)};
  const Shape shape = with_length(array.shape(), axis, indices.size());
  return gather_at(make_array(array.device(), array.dtype(), shape, std::move(stream)), axis, indices, chosen, fault);
}

/// Moves a gather down to the leaves of a lazy array.
class LeafGatherer {
 public:
  LeafGatherer(const Shape& shape, std::size_t axis, const Array& indices)
      : from_(shape), to_(with_length(shape, axis, indices.size())), axis_(axis), indices_(indices) {}

  Array gathered(const NodePtr& node) {
    if (const auto known = known_.find(node); known != known_.end()) return known->second;
    const Recipe recipe = recipe_of(*node);
    return known_.emplace(node, is_leaf(recipe.op) ? leaf(node, recipe) : operation(*node, recipe)).first->second;
  }

 private:
  Array operation(const Node& node, const Recipe& recipe) {
    std::vector<Array> operands;
    for (const NodePtr& operand : recipe.operands) {
      if (operand) operands.push_back(gathered(operand));
    }
    return make_operation(recipe.op, node.dtype, to_, operands);
  }

  [[nodiscard]] Array leaf(const NodePtr& node, const Recipe& recipe) const {
    if (!is_stream(recipe.op)) return make_array(node->device, node->dtype, to_, recipe);
    const Array whole = broadcast_to(Array(node), from_);
    return gather_stream(whole, recipe_of(*whole.node()), axis_, indices_);
  }

  const Shape& from_;
  Shape to_;
  std::size_t axis_;
  Array indices_;
  std::unordered_map<NodePtr, Array> known_;
};

}  // namespace

Lines::Lines(const Shape& shape, std::size_t axis) : length(shape[axis]) {
  for (std::size_t k = 0; k < axis; ++k) outer *= shape[k];
  for (std::size_t k = axis + 1; k < shape.size(); ++k) inner *= shape[k];
}

AlongAxis::AlongAxis(std::string_view caller, const Array& input, std::optional<int> given)
    : array(given ? input : reshape(input, {input.size()})),
      axis(resolve_axis(caller, given.value_or(0), array.shape())) {}

Array slice_along(const Array& array, std::size_t axis, const Slice& range) {
  std::vector<Index> indices(axis, Slice{});
  indices.emplace_back(range);
  return slice(array, indices);
}

void copy_into(const BufferPtr& buffer, std::int64_t offset, const Strides& strides, const Array& source) {
  if (source.size() == 0) return;
  const Recipe from = stored_form(source);
  const Move move = move_of(source.shape(), source.dtype(), *buffer, stream_of(offset, strides), from);
  source.device().backend().submit(JobOf(MoveJob{{&move, 1}}));
}

void copy_each(const BufferPtr& buffer, const Strides& strides, DType dtype, std::span<const Placed> parts) {
  std::vector<Move> moves;
  std::vector<BufferPtr> inputs;
  moves.reserve(parts.size());
  inputs.reserve(parts.size());
  for (const auto& [source, offset] : parts) {
    if (source.size() == 0) continue;
    Recipe from = recipe_of(*source.node());
    if (from.op == Op::load && source.dtype() == dtype) {
      moves.push_back(move_of(source.shape(), dtype, *buffer, stream_of(offset, strides), from));
      inputs.push_back(std::move(from.buffer));
    } else {
      // At once, so that its values need not be kept beside the others'.
      copy_into(buffer, offset, strides, astype(source, dtype));
    }
  }
  if (!moves.empty()) parts[0].source.device().backend().submit(JobOf(MoveJob{moves}));
}

void store_into(const Recipe& place, const Array& source) {
  if (source.size() > 0 && !try_to_store(source, place)) copy_into(place.buffer, place.offset, place.strides, source);
}

Array gather_at(const Array& first, std::size_t axis, const Array& indices, ChosenAxis chosen, MemoryHandle fault) {
  const Shape& shape = first.shape();
  if (first.size() == 0) return make_constant(first.device(), first.dtype(), shape, 0);
  const Recipe from = recipe_of(*first.node());
  if (from.op == Op::position) {
    return first + reshape(indices, with_length(Shape(shape.size(), 1), axis, indices.size())) * chosen.stride;
  }
  const Recipe list = stored_form(indices);
  Stream index{.offset = list.offset};
  index.strides[axis] = list.strides[0];
  return moved_by_index(first, from, *list.buffer, index, chosen, fault);
}

Array gather_along(const Array& array, std::size_t axis, const Array& indices) {
  const Shape shape = with_length(array.shape(), axis, indices.shape()[axis]);
  if (element_count(shape) == 0) return make_constant(array.device(), array.dtype(), shape, 0);
  Recipe from = stored_form(array);
  const ChosenAxis chosen{array.shape()[axis], std::exchange(from.strides[axis], 0)};
  Recipe list = stored_form(indices);
  for (std::size_t k = 0; k < shape.size(); ++k) list.strides[k] = indices.shape()[k] == 1 ? 0 : list.strides[k];
  return moved_by_index(make_array(array.device(), array.dtype(), shape, from), from, *list.buffer,
                        stream_of(list.offset, list.strides), chosen, nullptr);
}

Array gather(const Array& array, std::size_t axis, const Array& indices) {
  const Shape shape = with_length(array.shape(), axis, indices.size());
  if (element_count(shape) == 0) return make_constant(array.device(), array.dtype(), shape, 0);
  if (Recipe recipe = recipe_of(*array.node()); is_stream(recipe.op)) {
    return gather_stream(array, std::move(recipe), axis, indices);
  }
  if (indices.size() > array.shape()[axis] / 4) return gather_stream(array, stored_form(array), axis, indices);
  return LeafGatherer(array.shape(), axis, eval(indices)).gathered(array.node());
}

std::optional<Array> unless_fault(const Device& device, const std::function<Array(MemoryHandle)>& gather_with) {
  const BufferPtr fault = allocate_for(device, {}, DType::i64);
  device.backend().upload(*fault, sizeof(std::int64_t),
                          [](std::span<std::byte> bytes) { std::ranges::fill(bytes, std::byte{0}); });
  Array result = gather_with(fault->handle);
  if (marks_fault(device, *fault, DType::i64)) return std::nullopt;
  return result;
}

std::optional<Array> try_gather(const Array& array, std::size_t axis, const Array& indices) {
  return unless_fault(array.device(), [&](MemoryHandle fault) {
    return gather_stream(array, stored_form(array), axis, indices, fault);
  });
}

}  // namespace isobit
