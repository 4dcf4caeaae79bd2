#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "core/deferred.hpp"
#include "core/evaluate.hpp"
#include "core/update_job.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "isobit/sharing.hpp"
#include "ops/index/copy.hpp"
#include "runtime/exchange/borrow.hpp"
#include "runtime/guest.hpp"
#include "runtime/stream_queue.hpp"

namespace isobit {

GuestScope::GuestScope(const Device& device, GuestMemory& memory, std::optional<CudaStream> stream)
    : device_(device), memory_(memory), outer_(Guest::scope), stream_(stream) {
  check_addressable(device);
  try_to_start_deferred();
  if (stream) stream_scope_.emplace(device, *stream);
  is_captured_ = stream && memory.serves_captures() && device.backend().stream_queue()->is_captured(*stream);
  Guest::scope = this;
}

GuestScope::~GuestScope() { Guest::scope = outer_; }

Array GuestScope::read(const MemoryView& view) const { return borrow_view(view, stream_, Sharing::none); }

void GuestScope::write(const Array& array, const MemoryView& destination) const {
  if (array.shape() != destination.shape || array.dtype() != destination.dtype || array.device() != device_) {
    throw ValueError(fmt::format("write: {} {} on {} does not fit a destination of {} {} on {}",
                                 dtype_name(array.dtype()), shape_text(array.shape()), array.device().name(),
                                 dtype_name(destination.dtype), shape_text(destination.shape), device_.name()));
  }
  if (array.size() == 0) return;
  const auto first = std::bit_cast<std::uintptr_t>(destination.data);
  const std::size_t size = item_size(array.dtype());
  if (first % size != 0 || destination.strides.size() != destination.shape.size() ||
      std::ranges::any_of(destination.strides, [](std::int64_t stride) { return stride < 0; })) {
    throw ValueError("write: the destination needs aligned elements, and a stride from 0 up for each axis");
  }
  // The work is queued before this ends, so nothing need own the buffer.
  const Buffer buffer{std::bit_cast<void*>(first - first % buffer_alignment), byte_count(array.shape(), array.dtype())};
  store_into({.op = Op::load,
              .buffer = BufferPtr(BufferPtr(), &buffer),
              .offset = static_cast<std::int64_t>(first % buffer_alignment / size),
              .strides = Strides(destination.strides)},
             array);
}

bool GuestScope::update_each(const Update& update, std::span<const std::vector<MemoryView>> members) const {
  std::vector<std::vector<Array>> arrays;
  arrays.reserve(members.size());
  for (const std::vector<MemoryView>& member : members) {
    arrays.emplace_back().reserve(member.size());
    for (const MemoryView& view : member) arrays.back().push_back(read(view));
  }
  return update_in_place(update, arrays);
}

std::optional<MemoryView> GuestScope::find(const Array& array) {
  const Recipe recipe = recipe_of(*array.node());
  if (recipe.op != Op::load) return std::nullopt;
  return MemoryView{
      .data = static_cast<const std::byte*>(recipe.buffer->handle) + recipe.offset * item_size(array.dtype()),
      .dtype = array.dtype(),
      .shape = array.shape(),
      .strides = recipe.strides.to_vector(),
      .device = array.device()};
}

}  // namespace isobit
