// Decodes, filters and aggregates args.items blocks from args.steps on. A group takes a part of a block at a time, of
// which there are args.tiles, and a thread takes one stream of every column. The generated ib_visit gets each row.

IB_FN void ib_scan_rows(IbThread* thread, IB_LOCAL const u32* tables, i64 first_row, i32 count) {
  u64 codes[IB_COLUMN_COUNT][IB_DEPTH];
#define IB_READ(c) ib_read(&thread->reader[c], ib_form##c(), tables, codes[c], count);
  IB_COLUMNS(IB_READ)
  IB_UNROLL
  for (i32 k = 0; k < count; ++k) {
#define IB_CELL(c) , codes[c][k], ib_is_null(&thread->reader[c], ib_form##c(), codes[c][k])
    ib_visit(thread, first_row + k * IB_STREAMS IB_COLUMNS(IB_CELL));
  }
}

IB_FN void ib_scan_stream(IbThread* thread, IB_LOCAL const u32* tables, i64 first_row, i32 steps) {
#define IB_CLEAR_TOTAL(k, type, flush, place) thread->total##k = 0;
  IB_TOTALS(IB_CLEAR_TOTAL)
  i32 step = 0;
  IB_NO_UNROLL
  for (; step + IB_DEPTH <= steps; step += IB_DEPTH)
    ib_scan_rows(thread, tables, first_row + step * IB_STREAMS, IB_DEPTH);
#if IB_DEPTH > 1
  IB_NO_UNROLL
  for (; step < steps; ++step) ib_scan_rows(thread, tables, first_row + step * IB_STREAMS, 1);
#endif
#define IB_FLUSH_TOTAL(k, type, flush, place) flush(thread, 0, place, thread->total##k);
  IB_TOTALS(IB_FLUSH_TOTAL)
}

#if IB_LOCAL_SLOTS
IB_FN void ib_publish(const IbThread* thread, IB_LOCAL const i32* sums, IB_LOCAL const u64* peaks) {
  for (i32 at = IB_THREAD; at < IB_LOCAL_SLOTS * IB_SUM_WORDS; at += IB_GROUP) {
    i64 amount = 0;
    for (i32 copy = 0; copy < IB_COPIES; ++copy) amount += sums[at * IB_COPIES + (copy + IB_THREAD) % IB_COPIES];
    // Local slots beyond the real ones hold zeros, which touch nothing.
    ib_add_amount_global(thread->sums + at % IB_LOCAL_SLOTS * IB_SUM_WORDS, 1, IB_SUM_WORDS, at / IB_LOCAL_SLOTS,
                         amount);
  }
#if IB_PEAKS > 0
  for (i32 at = IB_THREAD; at < IB_LOCAL_SLOTS * IB_PEAKS; at += IB_GROUP) {
    u64 peak = 0;
    for (i32 copy = 0; copy < IB_COPIES; ++copy) {
      const u64 value = peaks[at * IB_COPIES + (copy + IB_THREAD) % IB_COPIES];
      peak = value > peak ? value : peak;
    }
    if (peak != 0) ib_raise_global(thread->peaks + at % IB_LOCAL_SLOTS * IB_PEAKS + at / IB_LOCAL_SLOTS, peak);
  }
#endif
}
#endif

// args.count is the number of slots, and args.ddof where their keys start. args.lanes is the number of the buffers'
// first block, and args.width the first row of the output.
#define IB_PARAMETER(c) IB_GLOBAL const u32 *words##c,
IB_KERNEL ib_main(IB_COLUMNS(IB_PARAMETER) IB_GLOBAL u64* state, IB_GLOBAL IB_OUTPUT* output, const IbArgs args) {
  IB_BEGIN();
  IB_SHARED u32 tables[IB_TABLE_WORDS + 1];
  IbThread thread;
  thread.state = state;
  thread.keys = state + args.ddof;
  thread.peaks = thread.keys + args.count * IB_HASHED_WORDS;
  thread.sums = (IB_GLOBAL i32*)(thread.peaks + args.count * IB_PEAKS);
  thread.output = output;
  thread.full = 0;
  thread.failure = 0;
#define IB_LOAD_CONSTANT(k) thread.constant##k = state[IB_STATE_CONSTANTS + k];
  IB_CONSTANTS(IB_LOAD_CONSTANT)
#if IB_LOCAL_SLOTS
  IB_SHARED i32 sums[IB_LOCAL_STRIDE * IB_SUM_WORDS];
  IB_SHARED u64 peaks[IB_LOCAL_STRIDE * IB_PEAKS + 1];
  for (i32 at = IB_THREAD; at < IB_LOCAL_STRIDE * IB_SUM_WORDS; at += IB_GROUP) sums[at] = 0;
  for (i32 at = IB_THREAD; at < IB_LOCAL_STRIDE * IB_PEAKS; at += IB_GROUP) peaks[at] = 0;
  thread.local_sums = sums + IB_THREAD % IB_COPIES;
  thread.local_peaks = peaks + (IB_PEAKS > 0 ? IB_THREAD % IB_COPIES : 0);
#endif

  IB_NO_UNROLL
  for (i32 part = (i32)IB_GROUP_X; part < (i32)(args.items * args.tiles); part += (i32)IB_GROUPS_X) {
    const i32 block = (i32)args.steps + part / (i32)args.tiles;
#define IB_FETCH_TABLE(c) ib_fetch_table(words##c, block, ib_form##c(), tables);
    IB_COLUMNS(IB_FETCH_TABLE)
    IB_BARRIER();

    const IbChunk chunk = ib_chunk(words0, block);
    const u32 stream = (u32)(part % (i32)args.tiles * IB_GROUP + IB_THREAD);
    const u32 row = stream / IB_STREAMS * IB_TILE_ROWS + stream % IB_STREAMS;
#if IB_HASHED_WORDS
    if (IB_PEEK_64(IB_GLOBAL, state + IB_STATE_FULL) != 0) thread.full = 1;
#endif
    if (row < chunk.rows && thread.full == 0) {
#define IB_OPEN(c) thread.reader[c] = ib_open_reader(words##c, block, row, ib_form##c());
      IB_COLUMNS(IB_OPEN)
      const i32 steps = (i32)((chunk.rows - row + IB_STREAMS - 1) / IB_STREAMS);
      ib_scan_stream(&thread, tables, chunk.first_row + row - args.width,
                     steps < IB_STREAM_ROWS ? steps : IB_STREAM_ROWS);
#define IB_REPORT(c)                                                                                 \
  if (ib_found_damage(&thread.reader[c], ib_form##c()) != 0) {                                       \
    IB_FETCH_MAX_32((IB_GLOBAL i32*)(state + IB_STATE_FAULT), ib_fault_mark(args.lanes + block, c)); \
  }
      IB_COLUMNS(IB_REPORT)
    }
    IB_BARRIER();
  }
  if (thread.failure != 0) IB_FETCH_MAX_32((IB_GLOBAL i32*)(state + IB_STATE_FAILURE), thread.failure);
#if IB_LOCAL_SLOTS
  ib_publish(&thread, sums, peaks);
#endif
}
