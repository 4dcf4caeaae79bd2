// A scan cuts each of its args.items lines, args.steps long, into args.lanes segments of args.width steps. That makes
// args.tiles segments. With IB_ALONE each has one thread, else one group.

typedef struct {
  i64 line;
  i64 split;
  i64 first;
  i64 end;
} IbSegment;

#define IB_FIRST_SEGMENT (IB_ALONE ? IB_GROUP_X * IB_GROUP + IB_THREAD : IB_GROUP_X)
#define IB_SEGMENT_STRIDE (IB_ALONE ? IB_GROUPS_X * IB_GROUP : IB_GROUPS_X)

IB_FN IbSegment ib_segment(IbArgs args, i64 index) {
  const i64 divisor = IB_ACROSS ? args.items : args.lanes;
  const i64 slow = ib_quotient(index, divisor);
  const i64 line = IB_ACROSS ? index - slow * divisor : slow;
  const i64 split = IB_ACROSS ? slow : index - slow * divisor;
  const i64 end = (split + 1) * args.width;
  const IbSegment segment = {line, split, split * args.width, end < args.steps ? end : args.steps};
  return segment;
}

IB_FN i64 ib_result_index(IbArgs args, i64 line, i64 step) {
  return IB_ACROSS ? step * args.items + line : line * args.steps + step;
}

typedef struct {
  IB_INPUT value[IB_DEPTH];
} IbBatch;

// The values at `step` and at multiples of `stride` after it. Those `left` or more steps on are 0.
IB_FN IbBatch ib_read_batch(IB_INPUTS IbArgs args, IbCursor origin, i64 step, i32 stride, i64 left) {
  const i32 reach = left < IB_DEPTH * stride ? (i32)left : IB_DEPTH * stride;
  // All loads are issued before the first value is needed.
  IbLoaded loaded[IB_DEPTH] = {0};
  IB_UNROLL
  for (i32 k = 0; k < IB_DEPTH; ++k) {
    if (k * stride < reach) loaded[k] = ib_load(IB_PASS_INPUTS args, ib_locate_step(args, origin, step + k * stride));
  }
  IbBatch batch;
  IB_UNROLL
  for (i32 k = 0; k < IB_DEPTH; ++k) {
    const IB_INPUT value = ib_compute(args, loaded[k], 0).IB_FIRST;
    batch.value[k] = k * stride < reach ? value : 0;
  }
  return batch;
}
