#include "ops/index/move_job.hpp"

namespace isobit {

void Move::place(Layout layout) {
  // The output decides the order of the axes.
  layout.streams[0].item_bytes = 1;
  rearrange(layout, memory_order(layout), layout.rank, false);
  const auto& streams = layout.streams;
  out_offset = streams[0].offset;
  in_offset = streams[1].offset;
  index_offset = streams[2].offset;
  for (int axis = layout.rank - 1; axis >= 0; --axis) {
    axes.push_back(
        {layout.extents[axis], streams[0].strides[axis], streams[1].strides[axis], streams[2].strides[axis]});
  }
}

std::int64_t Move::count() const {
  std::int64_t elements = 1;
  for (const MoveAxis& axis : axes) elements *= axis.length;
  return elements;
}

Work MoveJob::work() const {
  const Move& first = moves[0];
  Work work{first.index != nullptr ? "gather" : "copy_region", first.index != nullptr ? 8.0 : 0.0, 0};
  for (const MoveAxis& axis : first.axes) work.bytes *= axis.index_stride != 0 ? as_double(axis.length) : 1;
  for (const Move& move : moves) work.operations += as_double(move.count());
  work.bytes += 2 * work.operations * as_double(first.element_bytes);
  return work;
}

}  // namespace isobit
