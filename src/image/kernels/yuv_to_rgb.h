// Needs: image/kernels/yuv.h

#ifdef IB_T
IB_FN void IB(ib_yuv_to_rgb_)(i64 item, IB_GLOBAL u8* rgb, IB_GLOBAL const u8* yuv, IbToRgbArgs args) {
  const IbYuvFrames frames = args.frames;
  const i32 width = (i32)frames.width, chroma_width = (i32)frames.chroma_width, step = (i32)frames.chroma_step;
  const IbYuvRun run = ib_yuv_run(item, frames, frames.height, width);
  const i32 first = run.first, end = run.end;
  const IbChromaRows rows = ib_chroma_rows(run.y, frames);
  const i32 lower_share = rows.lower_share;
  const i64 upper = rows.upper, lower = rows.lower;
  IB_GLOBAL const u8* start = yuv + frames.offset + run.frame * frames.frame_bytes;
  IB_GLOBAL const u8* luma = start + (i64)run.y * width;
  IB_GLOBAL const u8* cb = start + frames.cb;
  IB_GLOBAL const u8* cr = start + frames.cr;
  IB_GLOBAL u8* out = rgb + (run.row * width + first) * 3;

  // Neighbouring pixels share their chroma columns, which are mixed down the rows only once.
  const i32 pitch = 4 >> frames.halved_x;
  i32 quarters_x = first * pitch + 4 - (i32)frames.between_x;
  i32 next_column = (quarters_x >> 2) - 1, cb_left = 0, cb_right = 0, cr_left = 0, cr_right = 0;
  for (i32 x = first; x < end; ++x, out += 3, quarters_x += pitch) {
    for (; next_column <= quarters_x >> 2; ++next_column) {
      const i32 at = ib_yuv_clamp(next_column, chroma_width) * step;
      cb_left = cb_right;
      cr_left = cr_right;
      cb_right = (4 - lower_share) * cb[upper + at] + lower_share * cb[lower + at] - 4 * 128;
      cr_right = (4 - lower_share) * cr[upper + at] + lower_share * cr[lower + at] - 4 * 128;
    }
    const i32 right_share = quarters_x & 3;
    const i64 blueness = 4 * cb_left + right_share * (cb_right - cb_left);
    const i64 redness = 4 * cr_left + right_share * (cr_right - cr_left);
    const i64 grey = args.luma * luma[x] + args.scale.addend;
    out[0] = ib_yuv_byte(grey + args.cr_in_red * redness, args.scale);
    out[1] = ib_yuv_byte(grey + args.cb_in_green * blueness + args.cr_in_green * redness, args.scale);
    out[2] = ib_yuv_byte(grey + args.cb_in_blue * blueness, args.scale);
  }
}
#endif
