// One pixel of an equirectangular map, from the square picture of a mirror ball.
// Needs: image/kernels/blend.h

#ifndef IB_T
typedef struct {
  i64 offset;
  i64 side;
  i64 channels;
  i64 map_width;
} IbBallArgs;
#else
IB_FN void IB(ib_unwrap_ball_)(i64 item, IB_GLOBAL IB_T* map, IB_GLOBAL const IB_T* source, IB_GLOBAL const f32* sines,
                               IB_GLOBAL const f32* cosines, IbBallArgs args) {
  const IbDirection direction = ib_map_direction(item, (i32)args.map_width, sines, cosines);
  const IbCorners corners = ib_ball_corners(direction, ib_ball_scale(direction, (i32)args.side), (i32)args.side);
  IB(ib_blend_)(map + item * args.channels, source + args.offset, corners, args.channels);
}
#endif
