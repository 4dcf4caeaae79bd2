// Copies strided regions of IB_RANK axes, from IB_SOURCES inputs to one output. The regions differ only in where they
// start and in the length of the slowest axis. With IB_CHOOSES, indices choose each element's place along one more axis
// of the input: a negative one counts from the end, and one that is out of range sets `fault`.

// The output of a gather is dense.
#define IB_NOWHERE (-1)

#if IB_UNIT_BYTES == 16
typedef IB_PACK(u32, 4) IbUnit;
#else
typedef IB_UNIT IbUnit;
#endif

typedef struct {
  // For n below 2^31, n / length is n * multiplier >> shift.
  i64 length, multiplier, shift;
  i64 out_stride, in_stride, index_stride;
} IbAxis;

typedef struct {
  i64 count, out_offset, in_offset;
} IbRegion;

typedef struct {
  i64 tiles, regions, index_offset, chosen_length, chosen_stride;
  // The fastest first.
  IbAxis axis[IB_RANK];
  IbRegion region[IB_SOURCES];
} IbMoveArgs;

IB_KERNEL ib_main(IB_GLOBAL IbUnit* out, IB_GLOBAL const i64* indices, IB_GLOBAL i64* fault,
                  IB_SOURCE_PARAMETERS const IbMoveArgs args) {
  IB_BEGIN();
  for (i64 unit = IB_GROUP_X; unit < args.tiles * args.regions; unit += IB_GROUPS_X) {
    // Neighbouring groups take different regions, which may share the cache lines of the output.
    const i64 tile = IB_SOURCES > 1 ? ib_quotient(unit, args.regions) : unit;
    IB_GLOBAL const IbUnit* in = in0;
    IbRegion region = args.region[0];
    switch ((i32)(unit - tile * args.regions)) { IB_SOURCE_CASES }
    in += region.in_offset;
    IbUnit values[IB_DEPTH];
    IB_OFFSET places[IB_DEPTH];
    const IB_OFFSET first = (IB_OFFSET)tile * (IB_GROUP * IB_DEPTH) + IB_THREAD;
    const IB_OFFSET last = (IB_OFFSET)region.count - 1;
    IB_UNROLL
    for (i32 k = 0; k < IB_DEPTH; ++k) {
      // With no branch between them, all loads are issued at once.
      IB_OFFSET item = first + k * IB_GROUP < last ? first + k * IB_GROUP : last;
      IB_OFFSET from = 0;
      IB_OFFSET at = 0;
      places[k] = 0;
      IB_UNROLL
      for (i32 a = 0; a < IB_RANK; ++a) {
        const IbAxis axis = args.axis[a];
        const IB_OFFSET rest = a + 1 == IB_RANK ? 0
                               : sizeof(IB_OFFSET) == 8
                                   ? item / (IB_OFFSET)axis.length
                                   : (IB_OFFSET)((u64)(u32)item * (u32)axis.multiplier >> (i32)axis.shift);
        const IB_OFFSET coordinate = item - rest * (IB_OFFSET)axis.length;
        places[k] += coordinate * (IB_OFFSET)axis.out_stride;
        from += coordinate * (IB_OFFSET)axis.in_stride;
        at += coordinate * (IB_OFFSET)axis.index_stride;
        item = rest;
      }
#if IB_CHOOSES
      const i64 index = (indices + args.index_offset)[at];
      const i64 chosen = index < 0 ? index + args.chosen_length : index;
      const bool is_valid = (u64)chosen < (u64)args.chosen_length;
      from += is_valid ? (IB_OFFSET)chosen * (IB_OFFSET)args.chosen_stride : 0;
      if (!is_valid) places[k] = IB_NOWHERE;
#endif
      values[k] = in[from];
    }
    IB_UNROLL
    for (i32 k = 0; k < IB_DEPTH; ++k) {
      if (IB_CHOOSES && places[k] == IB_NOWHERE) {
        *fault = 1;
      } else if (first + k * IB_GROUP <= last) {
        (out + region.out_offset)[places[k]] = values[k];
      }
    }
  }
}
