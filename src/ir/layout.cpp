#include "ir/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace isobit {
namespace {

/// Whether `inner` moves faster than `outer` in the largest stream that moves along both.
bool is_faster(const Layout& layout, int inner, int outer) {
  bool faster = false;
  std::int64_t largest = -1;
  for (const Stream& stream : layout.streams) {
    if (stream.strides[inner] == 0 || stream.strides[outer] == 0) continue;
    std::int64_t bytes = stream.item_bytes;
    for (int axis = 0; axis < layout.rank; ++axis) bytes *= stream.strides[axis] == 0 ? 1 : layout.extents[axis];
    if (bytes <= largest) continue;
    largest = bytes;
    faster = std::abs(stream.strides[inner]) < std::abs(stream.strides[outer]);
  }
  return faster;
}

void append_collapsed(const Layout& from, int first_axis, int end_axis, Layout& to) {
  const int first_new = to.rank;
  for (int axis = first_axis; axis < end_axis; ++axis) {
    const std::int64_t extent = from.extents[axis];
    if (extent == 1) continue;
    bool joins = to.rank > first_new;
    for (std::size_t s = 0; joins && s < from.streams.size(); ++s) {
      joins = to.streams[s].strides[to.rank - 1] == from.streams[s].strides[axis] * extent;
    }
    if (!joins) to.extents[to.rank++] = 1;
    to.extents[to.rank - 1] *= extent;
    for (std::size_t s = 0; s < from.streams.size(); ++s) {
      to.streams[s].strides[to.rank - 1] = from.streams[s].strides[axis];
    }
  }
  if (to.rank == first_new) to.extents[to.rank++] = 1;
}

}  // namespace

std::int64_t Layout::count(int first_axis, int end_axis) const {
  return std::accumulate(extents.begin() + first_axis, extents.begin() + end_axis, std::int64_t{1}, std::multiplies());
}

bool Layout::runs_across_outputs() const {
  const int kept = kept_rank - 1;
  const int reduced = rank - 1;
  const bool any_moves_along_both = std::ranges::any_of(
      streams, [&](const Stream& stream) { return stream.strides[kept] != 0 && stream.strides[reduced] != 0; });
  // Where memory has no say, as with parameters against nodes, the longer axis gives the longer runs.
  return any_moves_along_both ? is_faster(*this, kept, reduced) : extents[kept] > extents[reduced];
}

Layout Layout::permuted(std::span<const int> order) const {
  Layout result = *this;
  for (int axis = 0; axis < rank; ++axis) {
    result.extents[axis] = extents[order[axis]];
    for (std::size_t s = 0; s < streams.size(); ++s) result.streams[s].strides[axis] = streams[s].strides[order[axis]];
  }
  return result;
}

std::vector<int> memory_order(const Layout& layout) {
  // Streams may disagree, so this is no strict order and std::sort must not see it.
  std::vector<int> order;
  order.reserve(layout.rank);
  for (int axis = 0; axis < layout.rank; ++axis) {
    order.insert(std::ranges::find_if(order, [&](int placed) { return is_faster(layout, placed, axis); }), axis);
  }
  return order;
}

Layout collapse(const Layout& layout, bool reduces) {
  Layout result;
  result.streams = layout.streams;
  for (Stream& stream : result.streams) stream.strides = {};
  append_collapsed(layout, 0, layout.kept_rank, result);
  result.kept_rank = result.rank;
  if (reduces) append_collapsed(layout, layout.kept_rank, layout.rank, result);
  return result;
}

}  // namespace isobit
