// Needs: image/kernels/yuv.h

#ifdef IB_T
// An item makes a run of chroma samples, and the Y of the pixels that share them.
IB_FN void IB(ib_rgb_to_yuv_)(i64 item, IB_GLOBAL u8* yuv, IB_GLOBAL const u8* rgb, IbToYuvArgs args) {
  const IbYuvFrames frames = args.frames;
  const i32 channels = (i32)args.pixel_step, next = (i32)args.channel_step;
  const i32 width = (i32)frames.width, height = (i32)frames.height;
  const i32 chroma_width = (i32)frames.chroma_width;
  const i32 halved_x = (i32)frames.halved_x, halved_y = (i32)frames.halved_y;
  const IbYuvRun run = ib_yuv_run(item, frames, frames.chroma_height, chroma_width);
  const i64 frame = run.frame;
  const i32 chroma_y = run.y, first = run.first, end = run.end;
  const i32 top = chroma_y << halved_y;
  const i64 row_bytes = (i64)width * channels;
  IB_GLOBAL const u8* picture = rgb + frames.offset + frame * height * row_bytes;
  IB_GLOBAL u8* out = yuv + frame * frames.frame_bytes;

  const i32 end_x = end << halved_x < width ? end << halved_x : width;
  for (i32 y = top; y <= top + halved_y && y < height; ++y) {
    for (i32 x = first << halved_x; x < end_x; ++x) {
      IB_GLOBAL const u8* pixel = picture + y * row_bytes + x * channels;
      out[(i64)y * width + x] = ib_yuv_sample(pixel[0], pixel[next], pixel[2 * next], args.luma);
    }
  }
  if (frames.cb == 0) return;

  for (i32 chroma_x = first; chroma_x < end; ++chroma_x) {
    i32 red = 0, green = 0, blue = 0;
    IB_UNROLL
    for (i32 down = -1; down <= 1; ++down) {
      IB_UNROLL
      for (i32 across = -1; across <= 1; ++across) {
        const i32 share =
            ib_yuv_share(down, halved_y, frames.between_y) * ib_yuv_share(across, halved_x, frames.between_x);
        if (share == 0) continue;
        IB_GLOBAL const u8* pixel = picture + ib_yuv_clamp(top + down, height) * row_bytes +
                                    ib_yuv_clamp((chroma_x << halved_x) + across, width) * channels;
        red += share * pixel[0];
        green += share * pixel[next];
        blue += share * pixel[2 * next];
      }
    }
    const i64 at = ((i64)chroma_y * chroma_width + chroma_x) * frames.chroma_step;
    out[frames.cb + at] = ib_yuv_sample(red, green, blue, args.cb);
    out[frames.cr + at] = ib_yuv_sample(red, green, blue, args.cr);
  }
}
#endif
