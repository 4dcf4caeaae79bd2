#include "core/evaluate.hpp"

#include <algorithm>
#include <utility>

#include "core/deferred.hpp"
#include "core/fusion.hpp"
#include "core/kept_inputs.hpp"
#include "core/map_job.hpp"
#include "runtime/guest.hpp"

namespace isobit {
namespace {

enum class Order : std::uint8_t { row_major, like_inputs };

/// Starts it, if it is deferred.
bool is_stored(const Array& array) {
  auto lock = lock_graph();
  const Recipe& recipe = array.node()->recipe;
  if (!recipe.deferred) return recipe.op == Op::load;
  lock.unlock();
  store_deferred(*array.node());
  return true;
}

bool is_row_major(const Shape& shape, const Strides& strides) {
  std::int64_t expected = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

void run_pass(std::span<const Array> arrays, Pass& pass, const DeferredStreams& deferred,
              std::span<const BufferPtr> buffers, bool stay_lazy) {
  const bool is_done = arrays.size() == 1 && deferred.size() == 1 &&
                       runs_as_epilogue(arrays[0], stay_lazy, deferred[0].second, pass, deferred[0].first, buffers[0]);
  if (is_done || arrays[0].size() == 0) return;
  store_streams(pass, deferred);
  arrays[0].device().backend().queue(MapJob{pass, buffers});
}

/// Runs one pass for arrays of one shape and device, into a new buffer for each. Returns the strides of the results.
Strides compute(std::span<const Array> arrays, Order wanted, std::span<BufferPtr> buffers, bool stay_lazy = false) {
  const Shape& shape = arrays[0].shape();
  const Device& device = arrays[0].device();
  DeferredStreams deferred;
  Pass pass = fuse(arrays, shape, Outputs::stored, deferred);
  for (const auto& [stream, node] : deferred) claim_deferred(*node);
  const int rank = pass.layout.rank;
  const AxisOrder order = wanted == Order::like_inputs ? memory_order(pass.layout) : given_order(rank);
  rearrange(pass.layout, order, rank, false);
  for (std::size_t k = 0; k < arrays.size(); ++k) buffers[k] = allocate_for(device, shape, arrays[k].dtype());
  run_pass(arrays, pass, deferred, buffers, stay_lazy);
  return strides_in_order(shape, order);
}

/// The order of the axes in which a region is dense, if there is one.
std::optional<AxisOrder> dense_order(const Shape& shape, const Strides& strides) {
  AxisOrder order = given_order(static_cast<int>(shape.size()));
  if (is_row_major(shape, strides)) return order;
  std::ranges::sort(order, std::greater(), [&](int axis) { return strides[axis]; });
  std::int64_t expected = 1;
  for (std::size_t k = order.size(); k-- > 0; expected *= shape[order[k]]) {
    if (shape[order[k]] != 1 && strides[order[k]] != expected) return std::nullopt;
  }
  return order;
}

/// The rest of a buffer, if kernels can store vectors there.
BufferPtr from_byte(const Device& device, const BufferPtr& buffer, std::size_t first) {
  if (first == 0) return buffer;
  if (first % buffer_alignment != 0 || (device.kind() != DeviceKind::cpu && device.kind() != DeviceKind::cuda)) {
    return nullptr;
  }
  struct Rest {
    Rest(const BufferPtr& of, std::size_t start)
        : buffer{static_cast<std::byte*>(of->handle) + start, of->capacity - start}, whole(of) {}
    Buffer buffer;
    BufferPtr whole;
  };
  const auto rest = std::make_shared<Rest>(buffer, first);
  return {rest, &rest->buffer};
}

struct Computed {
  BufferPtr buffer;
  Strides strides;
};

Computed compute(const Array& array, Order wanted, bool stays_lazy = false) {
  BufferPtr buffer;
  Strides strides = compute({&array, 1}, wanted, {&buffer, 1}, stays_lazy);
  return {std::move(buffer), std::move(strides)};
}

/// Two threads may compute one node at once. They get the same bits, so it does not matter whose result stays.
void remember(const Array& array, Computed result) {
  Node& node = *array.node();
  // Old buffers go back to the pool, which has a lock of its own, so they outlast this one.
  std::array<NodePtr, 3> operands;
  const auto lock = lock_graph();
  Recipe& recipe = node.recipe;
  recipe.op = Op::load;
  recipe.offset = 0;
  recipe.operands.swap(operands);
  recipe.buffer.swap(result.buffer);
  recipe.strides = std::move(result.strides);
  node.footprint = own_footprint(Op::load);
  node.input_bytes = static_cast<double>(recipe.buffer->capacity);
}

void evaluate_together(std::span<const Array> arrays) {
  std::vector<BufferPtr> buffers(arrays.size());
  const Strides strides = compute(arrays, Order::like_inputs, buffers);
  for (std::size_t k = 0; k < arrays.size(); ++k) {
    remember(arrays[k], {std::move(buffers[k]), strides});
  }
}

}  // namespace

BufferPtr allocate_for(const Device& device, const Shape& shape, DType dtype) {
  if (BufferPtr buffer = Guest::allocate(device.backend(), shape, dtype)) return buffer;
  const std::size_t bytes = byte_count(shape, dtype);
  release_deferred_inputs();
  release_kept_inputs(device, bytes);
  return device.backend().pool().allocate(bytes);
}

AxisOrder stored_order(const Array& array) {
  const Recipe recipe = recipe_of(*array.node());
  const Shape& shape = array.shape();
  if (recipe.op != Op::load || is_row_major(shape, recipe.strides)) return given_order(array.ndim());
  Layout layout{.rank = array.ndim(), .kept_rank = array.ndim(), .streams = {Stream{.item_bytes = 1}}};
  for (int axis = 0; axis < layout.rank; ++axis) {
    layout.extents[axis] = shape[axis];
    layout.streams[0].strides[axis] = shape[axis] == 1 ? 0 : recipe.strides[axis];
  }
  return memory_order(layout);
}

Strides strides_in_order(const Shape& shape, std::span<const int> order) {
  Strides strides(shape.size());
  std::int64_t stride = 1;
  for (std::size_t k = order.size(); k-- > 0;) {
    strides[order[k]] = stride;
    stride *= shape[order[k]];
  }
  return strides;
}

bool try_to_store(const Array& array, const Recipe& place) {
  const std::optional<AxisOrder> order = dense_order(array.shape(), place.strides);
  const BufferPtr buffer = from_byte(array.device(), place.buffer, place.offset * item_size(array.dtype()));
  if (!order || !buffer) return false;
  DeferredStreams deferred;
  Pass pass = fuse({&array, 1}, array.shape(), Outputs::stored, deferred);
  for (const auto& [stream, node] : deferred) claim_deferred(*node);
  rearrange(pass.layout, *order, pass.layout.rank, false);
  run_pass({&array, 1}, pass, deferred, {&buffer, 1}, false);
  return true;
}

void store_apart(const Array& array) { remember(array, compute(array, Order::like_inputs)); }

Array eval(const Array& array) {
  if (!is_stored(array)) store_apart(array);
  return array;
}

void eval(std::span<const Array> arrays) {
  for (std::size_t first = 0; first < arrays.size(); ++first) {
    std::vector<Array> group;
    for (const Array& array : arrays.subspan(first)) {
      if (array.shape() != arrays[first].shape() || array.device() != arrays[first].device()) continue;
      if (group.size() == max_program_outputs || is_stored(array)) continue;
      if (std::ranges::find(group, array.node(), &Array::node) != group.end()) continue;
      group.push_back(array);
      if (group.size() > 1 && !fit_together(group, array.shape().size())) group.pop_back();
    }
    if (!group.empty()) evaluate_together(group);
  }
}

bool marks_fault(const Device& device, const Buffer& mark, DType dtype) {
  bool is_set = false;
  if (!device.backend().has_values()) return is_set;
  device.backend().download(mark, 0, item_size(dtype), [&](std::span<const std::byte> bytes) {
    is_set = std::ranges::count(bytes, std::byte{0}) < std::ssize(bytes);
  });
  return is_set;
}

bool marks_fault(const Array& mark) { return marks_fault(mark.device(), *dense_buffer(mark), mark.dtype()); }

DenseData dense_data(const Array& array) {
  const Recipe recipe = recipe_of(*array.node());
  if (recipe.op == Op::load && is_row_major(array.shape(), recipe.strides)) return {recipe.buffer, recipe.offset};
  Computed load = compute(array, Order::row_major);
  DenseData data{load.buffer};
  // Views and generated arrays are promised to hold no memory of their own.
  if (recipe.op != Op::load && reads_memory(array)) remember(array, std::move(load));
  return data;
}

BufferPtr dense_buffer(const Array& array) {
  const DenseData data = dense_data(array);
  return data.offset == 0 ? data.buffer : fresh_buffer(array);
}

BufferPtr fresh_buffer(const Array& array) { return compute(array, Order::row_major, true).buffer; }

}  // namespace isobit
