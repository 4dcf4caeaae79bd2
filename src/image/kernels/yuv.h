// What both directions of colour conversion share.
// Needs: dialect/elements.h image/kernels/yuv_arguments.h

IB_FN i32 ib_yuv_clamp(i32 at, i32 length) { return at < 0 ? 0 : at < length ? at : length - 1; }

// The quotient, rounded down and clipped to a byte. The numerator includes the scale's constant.
IB_FN u8 ib_yuv_byte(i64 numerator, IbYuvScale scale) {
  const u64 quotient = ib_multiply_high((u64)(numerator < 0 ? 0 : numerator), scale.multiplier) >> scale.shift;
  return (u8)(quotient < 255 ? quotient : 255);
}

IB_FN u8 ib_yuv_sample(i32 red, i32 green, i32 blue, IbYuvFormula formula) {
  return ib_yuv_byte(formula.red * red + formula.green * green + formula.blue * blue + formula.scale.addend,
                     formula.scale);
}

// The quarters that the pixel at `tap` (-1, 0 or 1) from a chroma sample's first pixel gives to it, along one axis.
IB_FN i32 ib_yuv_share(i32 tap, i64 halved, i64 between) {
  if (halved == 0) return tap == 0 ? 4 : 0;
  return tap == 0 ? 2 : 1 + tap * (i32)between;
}

// The samples of an item.
typedef struct {
  // Counted through all the frames, and within this one.
  i64 row;
  i64 frame;
  i32 y;
  i32 first;
  i32 end;
} IbYuvRun;

IB_FN IbYuvRun ib_yuv_run(i64 item, IbYuvFrames frames, i64 rows, i64 length) {
  IbYuvRun run;
  run.row = ib_quotient(item, frames.runs_per_row);
  run.frame = ib_quotient(run.row, rows);
  run.y = (i32)(run.row - run.frame * rows);
  run.first = (i32)(item - run.row * frames.runs_per_row) * (i32)frames.run;
  run.end = run.first + (i32)frames.run < (i32)length ? run.first + (i32)frames.run : (i32)length;
  return run;
}

// Where the rows of chroma around a row of pixels start, and the quarters that the lower one gives.
typedef struct {
  i64 upper;
  i64 lower;
  i32 lower_share;
} IbChromaRows;

IB_FN IbChromaRows ib_chroma_rows(i32 y, IbYuvFrames frames) {
  // Positions among the chroma samples are in quarters, counted from the sample before the first.
  const i32 quarters = (y << (2 - frames.halved_y)) + 4 - (i32)frames.between_y;
  const i64 pitch = frames.chroma_width * frames.chroma_step;
  IbChromaRows rows;
  rows.upper = ib_yuv_clamp((quarters >> 2) - 1, (i32)frames.chroma_height) * pitch;
  rows.lower = ib_yuv_clamp(quarters >> 2, (i32)frames.chroma_height) * pitch;
  rows.lower_share = quarters & 3;
  return rows;
}
