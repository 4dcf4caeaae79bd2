// The geometry of panoramas: x points right, y up and z ahead.
// Needs: image/kernels/pixels.h

typedef struct {
  f32 x;
  f32 y;
  f32 z;
} IbDirection;

// The direction of a pixel of an equirectangular map. The tables hold the angles pi * k / width, for k from -width on.
IB_FN IbDirection ib_map_direction(i64 pixel, i32 width, IB_GLOBAL const f32* sines, IB_GLOBAL const f32* cosines) {
  const i32 row = (i32)((u32)pixel / (u32)width);
  const i32 longitude = 2 * ((i32)pixel - row * width) + 1;
  const i32 latitude = width + width / 2 - 2 * row - 1;
  IbDirection direction;
  direction.x = cosines[latitude] * sines[longitude];
  direction.y = sines[latitude];
  direction.z = cosines[latitude] * cosines[longitude];
  return direction;
}

// The four pixels around a point, row by row, and their bilinear weights.
typedef struct {
  i32 left;
  i32 top;
  f32 weight[4];
  i32 pixel[4];
} IbCorners;

// Leaves `pixel` to the caller.
IB_FN IbCorners ib_corners_around(f32 column, f32 row) {
  const f32 left = ib_floor_f32(column);
  const f32 top = ib_floor_f32(row);
  const f32 across = column - left;
  const f32 down = row - top;
  IbCorners corners;
  corners.left = (i32)left;
  corners.top = (i32)top;
  corners.weight[0] = (1 - across) * (1 - down);
  corners.weight[1] = across * (1 - down);
  corners.weight[2] = (1 - across) * down;
  corners.weight[3] = across * down;
  return corners;
}

// A direction in the frame of a cube's face, as in OpenGL: rightward, downward and outward.
typedef struct {
  i32 face;
  f32 right;
  f32 down;
  f32 out;
} IbOnFace;

IB_FN IbOnFace ib_on_face(IbDirection d) {
  const f32 x = ib_abs_f32(d.x);
  const f32 y = ib_abs_f32(d.y);
  const f32 z = ib_abs_f32(d.z);
  const b8 is_x = (b8)((x >= y) & (x >= z));
  const b8 is_y = (b8)((y > x) & (y >= z));
  const b8 is_negative = (b8)((is_x ? d.x : is_y ? d.y : d.z) < 0);
  IbOnFace point;
  point.face = (is_x ? 0 : is_y ? 2 : 4) + is_negative;
  point.right = is_x ? (is_negative ? d.z : -d.z) : is_y || !is_negative ? d.x : -d.x;
  point.down = is_y ? (is_negative ? -d.z : d.z) : -d.y;
  point.out = is_x ? x : is_y ? y : z;
  return point;
}

IB_FN IbDirection ib_off_face(IbOnFace point) {
  const f32 sign = point.face % 2 == 0 ? 1.0F : -1.0F;
  IbDirection d;
  d.x = point.face < 2 ? sign * point.out : point.face < 4 ? point.right : sign * point.right;
  d.y = point.face / 2 == 1 ? sign * point.out : -point.down;
  d.z = point.face < 2 ? -sign * point.right : point.face < 4 ? sign * point.down : sign * point.out;
  return d;
}

// The number of a face's pixel, which may lie one step over an edge and so on the next face. -1 beyond a corner.
IB_COLD_FN i32 ib_cube_pixel(i32 face, i32 column, i32 row, i32 side) {
  const b8 over_side = (b8)(column < 0 || column >= side);
  const b8 over_end = (b8)(row < 0 || row >= side);
  if (over_side && over_end) return -1;
  // In half pixels from the cube's centre. A pixel over an edge is folded around it.
  IbOnFace point;
  point.face = face;
  point.right = (f32)(over_side ? (column < 0 ? -side : side) : 2 * column + 1 - side);
  point.down = (f32)(over_end ? (row < 0 ? -side : side) : 2 * row + 1 - side);
  point.out = (f32)(over_side || over_end ? side - 1 : side);
  point = ib_on_face(ib_off_face(point));
  return (point.face * side + ((i32)point.down + side - 1) / 2) * side + ((i32)point.right + side - 1) / 2;
}

IB_FN IbCorners ib_cube_corners(IbDirection direction, i32 side) {
  const IbOnFace point = ib_on_face(direction);
  const f32 scale = 0.5F * (f32)side / point.out;
  const f32 middle = 0.5F * (f32)(side - 1);
  IbCorners corners = ib_corners_around(ib_fma_f32(point.right, scale, middle), ib_fma_f32(point.down, scale, middle));
  const i32 first = (point.face * side + corners.top) * side + corners.left;
  IB_UNROLL
  for (i32 k = 0; k < 4; ++k) corners.pixel[k] = first + k / 2 * side + k % 2;
  if ((u32)corners.left < (u32)(side - 1) && (u32)corners.top < (u32)(side - 1)) return corners;

  // Three faces meet at a corner, and their pixels share the weight of the fourth.
  f32 share = 0;
  IB_UNROLL
  for (i32 k = 0; k < 4; ++k) {
    corners.pixel[k] = ib_cube_pixel(point.face, corners.left + k % 2, corners.top + k / 2, side);
    if (corners.pixel[k] < 0) share = corners.weight[k] / 3;
  }
  IB_UNROLL
  for (i32 k = 0; k < 4; ++k) {
    corners.weight[k] = corners.pixel[k] < 0 ? 0 : corners.weight[k] + share;
    if (corners.pixel[k] < 0) corners.pixel[k] = 0;
  }
  return corners;
}

// The pixels from a ball's centre for each unit of a direction's x and y.
IB_FN f32 ib_ball_scale(IbDirection d, i32 side) {
  const f32 radius = 0.5F * (f32)side;
  // The ball's normal is halfway between the direction and the camera. This far in, the nearest pixel is on the ball.
  const f32 sideways = d.x * d.x + d.y * d.y;
  const f32 exact = radius / ib_sqrt_f32(sideways + (1 + d.z) * (1 + d.z));
  const f32 most = (side > 1 ? radius - 0.75F : 0) / ib_sqrt_f32(sideways);
  return exact < most ? exact : most;
}

// Only pixels whose centres lie on the ball count, so that the background does not show.
IB_FN IbCorners ib_ball_corners(IbDirection d, f32 scale, i32 side) {
  const f32 middle = 0.5F * (f32)(side - 1);
  IbCorners corners = ib_corners_around(ib_fma_f32(d.x, scale, middle), ib_fma_f32(-d.y, scale, middle));
  f32 total = 0;
  IB_UNROLL
  for (i32 k = 0; k < 4; ++k) {
    const i64 right = 2 * (corners.left + k % 2) + 1 - side;
    const i64 down = 2 * (corners.top + k / 2) + 1 - side;
    const b8 is_on_ball = (b8)(right * right + down * down <= (i64)side * side);
    corners.pixel[k] = is_on_ball ? (corners.top + k / 2) * side + corners.left + k % 2 : 0;
    corners.weight[k] = is_on_ball ? corners.weight[k] : 0;
    total += corners.weight[k];
  }
  IB_UNROLL
  for (i32 k = 0; k < 4; ++k) corners.weight[k] /= total;
  return corners;
}

// On an equirectangular map, whose sides meet, and whose columns carry on over a pole half a turn away.
IB_FN IbCorners ib_map_corners(f32 column, f32 row, i32 height, i32 width) {
  IbCorners corners = ib_corners_around(column, row);
  IB_UNROLL
  for (i32 k = 0; k < 4; ++k) {
    const i32 y = corners.top + k / 2;
    i32 x = corners.left + k % 2 + (y < 0 || y >= height ? width / 2 : 0);
    if ((u32)x >= (u32)width) x = (x + width) % width;
    corners.pixel[k] = (y < 0 ? 0 : y < height ? y : height - 1) * width + x;
  }
  return corners;
}
