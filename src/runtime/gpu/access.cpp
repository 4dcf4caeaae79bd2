#include "runtime/gpu/access.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace isobit::gpu {
namespace {

__extension__ using Uint128 = unsigned __int128;

Load classify(const Layout& layout, const Stream& stream, int axis, int vector) {
  if (stream.strides[axis] == 0) return Load::repeated;
  std::int64_t misalignment = stream.offset;
  for (int other = 0; other < layout.rank; ++other) misalignment |= other == axis ? 0 : stream.strides[other];
  return stream.strides[axis] == 1 && misalignment % vector == 0 ? Load::packed : Load::strided;
}

/// Without divisions there is nothing to gain from another kind of kernel.
bool can_narrow(const Layout& layout) {
  if (layout.kept_rank < 2 && layout.rank - layout.kept_rank < 2) return false;
  double most = as_double(layout.output_count()) * as_double(layout.reduced_count());
  for (const Stream& stream : layout.streams) {
    double reach = 0;
    for (int axis = 0; axis < layout.rank; ++axis) {
      reach += as_double(layout.extents[axis]) * std::abs(as_double(stream.strides[axis]));
    }
    most = std::max(most, reach);
  }
  return most < 0x1p30;
}

}  // namespace

void Access::append_key(std::string& key) const {
  for (const int number : {rank, kept_rank, vector_axis, vector, peeled, int{is_narrow}})
    key.push_back(static_cast<char>(number));
  key.push_back(static_cast<char>(loads.size()));
  for (std::size_t s = 0; s < loads.size(); ++s) {
    key.push_back(static_cast<char>(2 * static_cast<unsigned>(loads[s]) + (still >> s & 1)));
  }
}

Access choose_access(const Layout& layout, int axis, int max_vector, int widest_item) {
  for (const Stream& stream : layout.streams) {
    if (stream.strides[axis] == 1) widest_item = std::max(widest_item, stream.item_bytes);
  }
  Access access{
      layout.rank, layout.kept_rank, axis, std::min(max_vector, 16 / (widest_item > 0 ? widest_item : 4)), {}};
  access.is_narrow = can_narrow(layout);
  bool any_packed = false;
  bool any_strided = false;
  access.loads.reserve(layout.streams.size());
  for (const Stream& stream : layout.streams) {
    access.loads.push_back(classify(layout, stream, axis, access.vector));
    any_packed |= stream.item_bytes > 0 && access.loads.back() == Load::packed;
    any_strided |= stream.item_bytes > 0 && access.loads.back() == Load::strided;
  }
  // Without a packed load, neighbouring threads do better to read neighbouring elements.
  if (access.vector == 1 || layout.extents[axis] % access.vector != 0 || (any_strided && !any_packed)) {
    access.vector = 1;
    for (std::size_t s = 0; s < layout.streams.size(); ++s)
      access.loads[s] = classify(layout, layout.streams[s], axis, 1);
  }
  return access;
}

std::optional<Access> peeled_access(const Layout& layout, int max_vector, std::int64_t least_steps) {
  const int axis = layout.rank - 1;
  const auto dense_bytes = [&](const Stream& stream) { return stream.strides[axis] == 1 ? stream.item_bytes : 0; };
  const auto lead = std::ranges::max_element(layout.streams, {}, dense_bytes);
  if (lead == layout.streams.end() || dense_bytes(*lead) == 0) return std::nullopt;
  Access access{layout.rank, layout.kept_rank, axis, std::min(max_vector, 16 / lead->item_bytes), {}};
  access.is_narrow = can_narrow(layout);
  // Long rows can afford the longer ends that whole cache lines leave.
  access.peeled = access.vector * (layout.extents[axis] >= 64 * least_steps * access.vector ? 8 : 1);
  if (access.vector == 1 || access.row_steps(layout) < least_steps) return std::nullopt;
  for (const Stream& stream : layout.streams) {
    std::int64_t drift = stream.offset - lead->offset;
    for (int other = 0; other < axis; ++other) drift |= stream.strides[other] - lead->strides[other];
    const bool keeps_step = dense_bytes(stream) > 0 && drift % access.vector == 0;
    access.loads.push_back(stream.strides[axis] == 0 ? Load::repeated : keeps_step ? Load::packed : Load::strided);
  }
  return access;
}

std::uint32_t still_streams(const Layout& layout) {
  std::uint32_t still = 0;
  for (std::size_t s = 0; s < layout.streams.size(); ++s) {
    const auto strides = std::span(layout.streams[s].strides).first(layout.rank).subspan(layout.kept_rank);
    if (std::ranges::count(strides, 0) == std::ssize(strides)) still |= 1U << s;
  }
  return still;
}

WordMap::WordMap(const Access& access, std::size_t scalars)
    : rank_(access.rank),
      kept_rank_(access.kept_rank),
      first_scalar_(offset(access.loads.size())),
      first_divisor_(scalar(scalars)),
      size_(first_divisor_ + 3 * (rank_ - (rank_ > kept_rank_ ? 2 : 1)) + (access.peeled > 0 ? 3 : 0)) {}

std::vector<std::int64_t> pack_arguments(const LaunchArgs& launch, const Pass& pass, const Access& access) {
  const Layout& layout = pass.layout;
  const WordMap map(access, pass.scalars.size());
  std::vector<std::int64_t> all = launch.words();
  all.resize(all.size() + map.size());
  const std::span words = std::span(all).last(map.size());
  for (std::size_t s = 0; s < layout.streams.size(); ++s) {
    words[map.offset(s)] = layout.streams[s].offset;
    for (int axis = 0; axis < layout.rank; ++axis) words[map.stride(s, axis)] = layout.streams[s].strides[axis];
  }
  for (std::size_t slot = 0; slot < pass.scalars.size(); ++slot) {
    words[map.scalar(slot)] = static_cast<std::int64_t>(pass.scalars[slot]);
  }
  for (int axis = 1; axis < layout.rank; ++axis) {
    if (axis == layout.kept_rank) continue;
    // A 64-bit division takes a GPU some 100 instructions. For n < 2^63, n / d is mulhi(2 n, ceil(2^(63 + s) / d)) >> s
    // with s = ceil(log2 d). Likewise in 32 bits.
    const auto extent = static_cast<std::uint64_t>(
        std::max<std::int64_t>(axis == access.vector_axis ? access.row_steps(layout) : layout.extents[axis], 1));
    const auto shift = static_cast<int>(std::bit_width(extent - 1));
    words[map.divisor(axis)] = static_cast<std::int64_t>(extent);
    words[map.divisor(axis) + 1] =
        static_cast<std::int64_t>(((Uint128{1} << ((access.is_narrow ? 31 : 63) + shift)) + extent - 1) / extent);
    words[map.divisor(axis) + 2] = shift;
  }
  if (access.peeled > 0) {
    words[map.peeled_rows()] = layout.count(layout.kept_rank, layout.rank - 1);
    words[map.peeled_rows() + 1] = access.row_steps(layout);
    words[map.peeled_rows() + 2] = layout.extents[layout.rank - 1];
  }
  return all;
}

}  // namespace isobit::gpu
