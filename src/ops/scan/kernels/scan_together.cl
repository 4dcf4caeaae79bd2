// Writes the prefix sums of each segment with one group, a tile at a time. The tile passes through local memory, so
// that neighbouring threads load and store neighbouring elements while each sums a run of IB_RUN of them. With
// IB_CHAINED, a segment is one tile, there is a group for each, and `offsets` holds the links of chain.h.

#define IB_TILE (IB_GROUP * IB_RUN)

// A gap after each run keeps the threads out of each other's banks.
IB_FN i32 ib_slot(i32 element) { return element + (i32)((u32)element / IB_RUN); }

typedef struct {
  IbState total;
#if IB_ESTIMATE
  IbRunSurvey survey;
#endif
} IbRunSum;

IB_FN IbRunSum ib_sum_run(IB_LOCAL const IB_INPUT* run) {
  IbRunSum sum;
  sum.total = ib_start();
#if IB_ESTIMATE
  sum.survey = ib_survey_start();
  IB_UNROLL
  for (i32 k = 0; k < IB_RUN; ++k) sum.survey = ib_survey_add(sum.survey, run[k]);
  if (ib_adds_exactly(sum.survey, sum.survey.magnitude) != 0) {
    sum.total.field[0] = sum.survey.sum.high;
    sum.total.field[1] = sum.survey.sum.low;
    return sum;
  }
  IB_NO_UNROLL
#else
  IB_UNROLL
#endif
  for (i32 k = 0; k < IB_RUN; ++k) sum.total = ib_accumulate(sum.total, run[k], 0);
  return sum;
}

// Replaces a run of values by their prefix sums. The first is at `step`, and the segment has `left` from there on.
IB_FN void ib_scan_run(IB_INPUTS IbArgs args, IbCursor origin, i64 step, i32 left, IB_LOCAL IB_INPUT* run, IbRunSum sum,
                       IbState state, IB_GLOBAL i64* flag) {
#if IB_ESTIMATE
  IbEstimate estimate = ib_estimate_start(state, sum.survey, IB_RUN);
  IB_UNROLL
  for (i32 k = 0; k < IB_RUN; ++k) {
    estimate = ib_estimate_add(estimate, run[k]);
    run[k] = estimate.result;
  }
  if (ib_estimate_holds(estimate) != 0) return;
  // Holding the values in registers would leave room for fewer groups.
  IB_NO_UNROLL
  for (i32 round = 0; round < IB_RUN; round += IB_DEPTH) {
    const IbBatch batch = ib_read_batch(IB_PASS_INPUTS args, origin, step + round, 1, left - round);
    IB_UNROLL
    for (i32 k = 0; k < IB_DEPTH; ++k) run[round + k] = batch.value[k];
  }
#endif
  IB_NO_UNROLL
  for (i32 k = 0; k < IB_RUN; ++k) {
    state = ib_accumulate(state, run[k], 0);
    run[k] = ib_prefix(args, state, flag);
  }
}

IB_KERNEL ib_main(IB_INPUTS IB_GLOBAL u64* offsets, IB_GLOBAL IbResult* IB_RESTRICT results, IB_GLOBAL i64* flag,
                  const IbArgs args) {
  IB_BEGIN();
  IB_SHARED IbState states[IB_SCAN_STATES];
  IB_SHARED IB_INPUT tile[IB_TILE + IB_GROUP];
  const i32 thread = IB_THREAD;
#if IB_CHAINED
  IB_SHARED i32 taken;
  const i64 index = ib_take_segment(offsets, &taken);
#else
  for (i64 index = IB_FIRST_SEGMENT; index < args.tiles; index += IB_SEGMENT_STRIDE)
#endif
  {
    const IbSegment segment = ib_segment(args, index);
    const IbCursor origin = ib_locate_item(args, segment.line);
#if IB_CHAINED
    const i64 first = segment.first;
#else
    IbState before_tile = ib_offset(args, segment, (IB_GLOBAL const IbState*)offsets);
    IB_NO_UNROLL
    for (i64 first = segment.first; first < segment.end; first += IB_TILE)
#endif
    {
      const i32 count = segment.end - first < IB_TILE ? (i32)(segment.end - first) : IB_TILE;
      IB_NO_UNROLL
      for (i32 round = 0; round < IB_RUN; round += IB_DEPTH) {
        const i32 at = round * IB_GROUP + thread;
        const IbBatch batch = ib_read_batch(IB_PASS_INPUTS args, origin, first + at, IB_GROUP, count - at);
        IB_UNROLL
        for (i32 k = 0; k < IB_DEPTH; ++k) tile[ib_slot(at) + k * ib_slot(IB_GROUP)] = batch.value[k];
      }
      IB_BARRIER();

      IB_LOCAL IB_INPUT* run = tile + thread * (IB_RUN + 1);
      const IbRunSum sum = ib_sum_run(run);
      IbState state = ib_states_before(states, sum.total);
      const IbState whole_tile = states[IB_SCAN_STATES - 1];
#if IB_CHAINED
      state = ib_merge(ib_look_back(offsets, states, args, index, segment.split, whole_tile), state);
#else
      state = ib_merge(before_tile, state);
      before_tile = ib_merge(before_tile, whole_tile);
#endif
      const i32 start = thread * IB_RUN;
      if (start < count) ib_scan_run(IB_PASS_INPUTS args, origin, first + start, count - start, run, sum, state, flag);
      IB_BARRIER();

      // Each thread reads the slots that it fills next, so no barrier need follow.
      IB_GLOBAL IbResult* out = results + ib_result_index(args, segment.line, first + thread);
      IB_UNROLL
      for (i32 k = 0; k < IB_RUN; ++k) {
        if (k * IB_GROUP < count - thread) out[k * IB_GROUP] = tile[ib_slot(thread) + k * ib_slot(IB_GROUP)];
      }
    }
  }
}
