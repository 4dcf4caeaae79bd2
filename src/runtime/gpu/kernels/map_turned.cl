// Stores the one output of a program whose inputs run along another axis than the output does. The output is
// (any, steps, width), the inputs run along the steps, and a square of values turns in local memory.

#define IB_LINES (IB_GROUP / IB_SQUARE)

IB_KERNEL ib_main(IB_INPUTS IB_GLOBAL IB_RESULT* out, const IbArgs args) {
  IB_BEGIN();
  // The padding spreads a column over the banks.
  IB_SHARED IB_RESULT square[IB_SQUARE][IB_SQUARE + (sizeof(IB_RESULT) < 4 ? 4 / sizeof(IB_RESULT) : 1)];
  const u32 steps = (u32)args.steps;
  const u32 width = (u32)args.width;
  const u32 down = (steps + IB_SQUARE - 1) / IB_SQUARE;
  const u32 across = (width + IB_SQUARE - 1) / IB_SQUARE;
  const u32 lane = (u32)IB_THREAD % IB_SQUARE;
  const u32 line = (u32)IB_THREAD / IB_SQUARE;
  for (i64 tile = IB_GROUP_X; tile < args.tiles; tile += IB_GROUPS_X) {
    const u32 top = (u32)tile / across % down * IB_SQUARE;
    const u32 left = (u32)tile % across * IB_SQUARE;
    const u32 corner = ((u32)tile / across / down * steps + top) * width + left;
    // With no branch between them, all loads are issued at once.
    IbLoaded loaded[IB_SQUARE / IB_LINES];
    IB_UNROLL
    for (u32 k = 0; k < IB_SQUARE / IB_LINES; ++k) {
      const u32 column = line + k * IB_LINES;
      const u32 item = corner + (top + lane < steps ? lane * width : 0) + (left + column < width ? column : 0);
      loaded[k] = ib_load(IB_PASS_INPUTS args, ib_locate_item(args, item));
    }
    IB_UNROLL
    for (u32 k = 0; k < IB_SQUARE / IB_LINES; ++k) {
      square[lane][line + k * IB_LINES] = ib_compute(args, loaded[k], 0).IB_FIRST;
    }
    IB_BARRIER();
    IB_UNROLL
    for (u32 k = 0; k < IB_SQUARE / IB_LINES; ++k) {
      const u32 row = line + k * IB_LINES;
      if (top + row < steps && left + lane < width) out[corner + row * width + lane] = square[row][lane];
    }
    IB_BARRIER();
  }
}
