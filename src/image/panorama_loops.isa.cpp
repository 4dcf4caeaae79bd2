// The items of panoramas as a processor does them. One pixel is a long chain of roots, divisions and loads, so a block
// of pixels goes through each stage together.

#include "runtime/cpu/item_loops.hpp"

namespace isobit::cpu::IB_ISA {

// clang-format off
#include "image/kernels/arguments.h"
#include "image/kernels/pixels.h"
#include "image/kernels/directions.h"
#include "image/kernels/unwrap_cube.h"
#include "image/kernels/unwrap_ball.h"
#include "image/kernels/sample_map.h"
#define IB_T u8
#include "image/kernels/blend.h"
#undef IB_T
#define IB_T u16
#include "image/kernels/blend.h"
#undef IB_T
#define IB_T f32
#include "image/kernels/blend.h"
#undef IB_T
// clang-format on

namespace {

constexpr i32 block = 64;

struct Directions {
  Directions(i64 first, i32 count, i64 map_width, const f32* sines, const f32* cosines) {
    for (i32 k = 0; k < count; ++k) {
      const IbDirection direction = ib_map_direction(first + k, static_cast<i32>(map_width), sines, cosines);
      x[k] = direction.x;
      y[k] = direction.y;
      z[k] = direction.z;
    }
  }
  IbDirection operator[](i32 k) const { return {x[k], y[k], z[k]}; }

  f32 x[block];
  f32 y[block];
  f32 z[block];
};

void find_corners(IbCorners* corners, i64 first, i32 count, const f32* sines, const f32* cosines, IbCubeArgs args) {
  const Directions directions(first, count, args.map_width, sines, cosines);
  for (i32 k = 0; k < count; ++k) corners[k] = ib_cube_corners(directions[k], static_cast<i32>(args.side));
}

void find_corners(IbCorners* corners, i64 first, i32 count, const f32* sines, const f32* cosines, IbBallArgs args) {
  const Directions directions(first, count, args.map_width, sines, cosines);
  const auto side = static_cast<i32>(args.side);
  f32 scales[block];
  for (i32 k = 0; k < count; ++k) scales[k] = ib_ball_scale(directions[k], side);
  for (i32 k = 0; k < count; ++k) corners[k] = ib_ball_corners(directions[k], scales[k], side);
}

void find_corners(IbCorners* corners, i64 first, i32 count, const f32* columns, const f32* rows, IbSampleMapArgs args) {
  for (i32 k = 0; k < count; ++k) {
    corners[k] = ib_map_corners(columns[first + k], rows[first + k], static_cast<i32>(args.height),
                                static_cast<i32>(args.width));
  }
}

/// The buffers are the result, the source, and two tables.
template <class Arguments, class T, auto Blend>
void blend_items(i64 first, i64 end, void* const* buffers, const void* arguments) {
  Arguments args;
  __builtin_memcpy(&args, arguments, sizeof args);
  T* out = static_cast<T*>(buffers[0]);
  const T* source = static_cast<const T*>(buffers[1]) + args.offset;
  for (; first < end; first += block) {
    const auto count = static_cast<i32>(end - first < block ? end - first : block);
    IbCorners corners[block];
    find_corners(corners, first, count, static_cast<const f32*>(buffers[2]), static_cast<const f32*>(buffers[3]), args);
    for (i32 k = 0; k < count; ++k) Blend(out + (first + k) * args.channels, source, corners[k], args.channels);
  }
}

template <class Arguments>
constexpr ItemLoops blending_loops() {
  ItemLoops loops{};
  loops.buffers = 4;
  loops.of[static_cast<int>(DType::u8)] = blend_items<Arguments, u8, ib_blend_u8>;
  loops.of[static_cast<int>(DType::u16)] = blend_items<Arguments, u16, ib_blend_u16>;
  loops.of[static_cast<int>(DType::f32)] = blend_items<Arguments, f32, ib_blend_f32>;
  return loops;
}

}  // namespace

extern constexpr ItemLoops unwrap_cube_items = blending_loops<IbCubeArgs>();
extern constexpr ItemLoops unwrap_ball_items = blending_loops<IbBallArgs>();
extern constexpr ItemLoops sample_map_items = blending_loops<IbSampleMapArgs>();

}  // namespace isobit::cpu::IB_ISA
