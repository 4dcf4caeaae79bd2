// What one of a row's IB_LANES threads knows of it. It takes IB_DEPTH steps at a time. Those are all that it has, and
// stay in its registers, unless the row is IB_LONG.

typedef struct {
  IbCursor origin;
  i32 lane;
  // The results of the stages so far, in the first elements of the streams that they feed.
  IbLoaded known;
  IbLoaded kept[IB_DEPTH];
} IbRow;

// Of the steps of a turn, the first IB_SURE_DEPTH are known to be.
#define IB_IS_IN_ROW(first, k) ((k) < IB_SURE_DEPTH || (first) + (k) * IB_LANES < (i32)args.steps)

// Past the end it loads the first step, so that no branch stands between equal work in two stages.
IB_FN IbLoaded ib_load_in_row(IB_INPUTS IbArgs args, IbCursor origin, i32 first, i32 k) {
  const i64 step = IB_IS_IN_ROW(first, k) ? (i64)first + k * IB_LANES : 0;
  return ib_load(IB_PASS_INPUTS args, ib_locate_step(args, origin, step));
}

IB_FN void ib_keep_steps(IB_INPUTS IbArgs args, IbRow* row, i32 first) {
  IB_UNROLL
  for (i32 k = 0; k < IB_DEPTH; ++k) row->kept[k] = ib_load_in_row(IB_PASS_INPUTS args, row->origin, first, k);
}

IB_FN IbValues ib_compute_in_row(IbArgs args, IbLoaded loaded, IbLoaded known, i32 element) {
  IB_FEED(loaded, known, element)
  return ib_compute(args, loaded, element);
}

// For the outputs that are the same all along the row.
IB_FN IbValues ib_row_values(IB_INPUTS IbArgs args, const IbRow* row) {
  return ib_compute_in_row(args, ib_load(IB_PASS_INPUTS args, row->origin), row->known, 0);
}

// Starts each turn of IB_DEPTH steps.
#if IB_LONG
#define IB_FOR_TURNS(first, row) \
  IB_NO_UNROLL                   \
  for (i32 first = (row)->lane; first < (i32)args.steps; first += IB_DEPTH * IB_LANES)
#else
#define IB_FOR_TURNS(first, row) const i32 first = (row)->lane;
#endif

// The lanes that merge without local memory.
#ifdef IB_SHUFFLE_WIDTH
#define IB_CLOSE_LANES (IB_LANES < IB_SHUFFLE_WIDTH ? IB_LANES : IB_SHUFFLE_WIDTH)
#else
#define IB_CLOSE_LANES 1
#endif
