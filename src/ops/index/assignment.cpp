// A write goes to the array's own buffer only if nothing else reads that, so its values and indices cannot overlap it.

#include "isobit/assignment.hpp"

#include <algorithm>

#include "base/dtype_traits.hpp"
#include "core/deferred.hpp"
#include "core/evaluate.hpp"
#include "core/fusion.hpp"
#include "core/kept_inputs.hpp"
#include "core/moving.hpp"
#include "ops/index/index_checks.hpp"
#include "ops/index/writing.hpp"
#include "runtime/guest.hpp"

namespace isobit {
namespace {

Array laid_over(const Region& region, const Device& device, DType dtype, Recipe stream) {
  stream.offset += region.offset;
  stream.strides = Strides(std::span(region.strides).first(region.rank));
  return make_array(device, dtype, Shape(region.lengths.begin(), region.lengths.begin() + region.rank),
                    std::move(stream));
}

bool lie_alike(const Shape& shape, const Recipe& a, const Recipe& b) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return a.offset == b.offset;
}

/// Whether they are all of the array's positions, in order.
bool is_everything(const Array& positions, const Array& array) {
  return positions.size() == array.size() &&
         lie_alike(positions.shape(), recipe_of(*positions.node()), {.strides = row_major_strides(positions.shape())});
}

/// `a[i] += b` ends by assigning a view to itself.
bool is_there_already(const Array& source, const Array& positions, const Array& array) {
  if (source.shape() != positions.shape()) return false;
  const Recipe place = recipe_of(*positions.node());
  const auto lock = lock_graph();
  const Recipe& from = source.node()->recipe;
  const Recipe& whole = array.node()->recipe;
  return from.buffer && from.buffer == whole.buffer && lie_alike(source.shape(), from, place) &&
         lie_alike(array.shape(), whole, {.strides = row_major_strides(array.shape())});
}

void move_to(Array& array, BufferPtr buffer) {
  array = with_labels_of(array, make_dense(array.device(), array.dtype(), array.shape(), std::move(buffer)));
}

/// Gives the array a row-major buffer that nothing else reads.
BufferPtr own_buffer(Array& array, const Array& source) {
  BufferPtr buffer = dense_buffer(array);
  move_to(array, buffer);
  const bool is_ours = buffer->sharing == Sharing::none && !is_from_another_queue(buffer) && Guest::scope == nullptr;
  const auto is_unread = [&] { return buffer.use_count() == 2; };
  if (is_ours && !is_unread()) {
    start_deferred(array.device());
    store_small_readers(*buffer, byte_count(array.shape(), array.dtype()), is_unread);
    if (!is_unread() && reads_memory(source)) eval(source);
  }
  if (is_ours && is_unread()) return buffer;
  buffer = fresh_buffer(array);
  move_to(array, buffer);
  return buffer;
}

/// It is computed now, or else a loop's reads would repeat all its earlier steps.
void replace_values(Array& array, const Array& source, bool needs_rows) {
  const Recipe recipe = recipe_of(*source.node());
  if (recipe.buffer && recipe.buffer->sharing == Sharing::borrowed) {
    move_to(array, fresh_buffer(source));
  } else if (needs_rows) {
    move_to(array, dense_buffer(source));
  } else {
    array = is_leaf(recipe.op) ? source : eval(source);
  }
}

void write_region(Array& array, const Array& positions, const Operand& values, bool needs_rows) {
  const Shape& shape = positions.shape();
  const Array source = values_for("assign", array, values, shape);
  if (positions.size() == 0 || is_there_already(source, positions, array)) return;
  if (is_everything(positions, array)) {
    return replace_values(array, reshape(broadcast_to(source, shape), array.shape()), needs_rows);
  }
  Recipe place = recipe_of(*positions.node());
  place.buffer = own_buffer(array, source);
  store_into(place, broadcast_to(source, shape));
}

void write_rows(Array& array, const Lines& lines, const Array& places, const Operand& values, const Shape& shape) {
  const Array source = values_for("assign", array, values, shape);
  if (element_count(shape) == 0) return;
  eval(places);
  const BufferPtr buffer = own_buffer(array, source);
  put_into(*buffer, lines, places, broadcast_to(source, shape));
}

bool is_whole_axis(const Subscript& item) {
  const auto* range = std::get_if<Slice>(&item);
  return range != nullptr && !range->start && !range->stop && range->step == 1;
}

void write(Array& array, const Region& region, const std::vector<Subscript>& subscripts, const Operand& values,
           bool needs_rows) {
  const Array positions = laid_over(region, array.device(), DType::i64, {.op = Op::position});
  if (const auto basic = basic_indices(subscripts)) {
    return write_region(array, basic->empty() ? positions : slice(positions, *basic), values, needs_rows);
  }
  const bool is_whole = positions.shape() == array.shape() && is_everything(positions, array);
  const auto first = std::ranges::find_if_not(subscripts, is_whole_axis);
  const auto* index = std::all_of(first + 1, subscripts.end(), is_whole_axis) ? std::get_if<Array>(&*first) : nullptr;
  if (index != nullptr && is_integer(index->dtype()) && is_whole && std::ssize(subscripts) <= array.ndim()) {
    const auto axis = static_cast<int>(first - subscripts.begin());
    const Shape shape = selection_shape("assign", {"assign", array, axis}, *index);
    return write_rows(array, Lines(array.shape(), axis), checked_indices("assign", *index, array.shape()[axis]), values,
                      shape);
  }
  // One value under a mask needs no positions, and so no wait for their number.
  if (index != nullptr && index->dtype() == DType::boolean && subscripts.size() == 1 &&
      index->shape() == positions.shape() && (values.array() == nullptr || values.array()->ndim() == 0)) {
    check_same_device("assign", array, *index);
    const Array chosen =
        where(*index, values_for("assign", array, values, {}), is_whole ? array : view_at(array, region));
    return write_region(array, positions, chosen, needs_rows);
  }
  const Array places = subscript(positions, subscripts);
  write_rows(array, Lines({array.size()}, 0), ravel(places), values, places.shape());
}

}  // namespace

Array view_at(const Array& whole, const Region& region) {
  DenseData data = dense_data(whole);
  const Recipe load{.op = Op::load, .buffer = std::move(data.buffer), .offset = data.offset};
  Array view = with_labels_of(whole, laid_over(region, whole.device(), whole.dtype(), load));
  watch_inputs(view.node());
  return view;
}

void assign(Array& array, const std::vector<Subscript>& subscripts, const Operand& values) {
  write(array, Region(array.shape()), subscripts, values, false);
}

void assign(Array& whole, const Region& region, const std::vector<Subscript>& subscripts, const Operand& values) {
  write(whole, region, subscripts, values, true);
}

}  // namespace isobit
