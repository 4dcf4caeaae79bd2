// A matrix product in blocks, for any GPU. Slabs of both operands pass through a ring of IB_STAGES local buffers. A
// file before this one says which totals a thread has, and takes them through IB_TURN_STEPS at a time. With
// IB_SUBTRACTS, totals start from the results that are there.

#define IB_STAGE IB_BYTES(IB_SLAB(a) + IB_SLAB(b))
#define IB_ROUND_THE_RING (0 - (IB_STAGES - 1) * IB_STAGE)

// The matrices have `steps` from this slab on.
IB_FN void ib_pad_if_last(IbFeed_a* a, IbFeed_b* b, i32 steps) {
  if (steps > 0 && steps < IB_BLOCK_K) {
    ib_pad_a(a, steps);
    ib_pad_b(b, steps);
  }
}

IB_FN void ib_pass_on(IbFeed_a* a, IbFeed_b* b, u32 advance) {
  ib_pass_on_a(a, advance);
  ib_pass_on_b(b, advance);
#if IB_ASYNC_a || IB_ASYNC_b
  IB_PTX("cp.async.commit_group;");
#endif
}

// Waits for the thread's chunks of the oldest slab on its way.
IB_FN void ib_await_chunks() {
#if IB_ASYNC_a || IB_ASYNC_b
  IB_PTX("cp.async.wait_group %0;" ::"n"(IB_STAGES - 2) : "memory");
#endif
}

// Results leave through the same memory, IB_RESULT_ROWS rows at a time, so that neighbouring threads store neighbours.
#define IB_RESULT_PITCH (IB_TILE_N + 128 / IB_OF(IB_WIDTH_, IB_RESULT))
#define IB_ROW_VECTORS (IB_TILE_N / IB_RESULT_VECTOR)
IB_NEIGHBOURS(IbResultRun, IB_RESULT, IB_TOTALS_RUN);

IB_FN void ib_stage_results(IB_LOCAL IB_RESULT* rows, i32 top, const IB_T* totals) {
  IB_FOR(run, IB_TOTALS / IB_TOTALS_RUN) {
    const i32 t = run * IB_TOTALS_RUN;
    const i32 row = IB_ROW_OF(t) - top;
    if (IB_RESULT_ROWS == IB_TILE_M || (row >= 0 && row < IB_RESULT_ROWS)) {
      IbResultRun results;
      IB_FOR(e, IB_TOTALS_RUN) results.value[e] = IB_ROUND_TOTAL(totals[t + e]);
      ((IB_LOCAL IbResultRun*)(rows + row * IB_RESULT_PITCH + IB_COLUMN_OF(t)))->whole = results.whole;
    }
  }
}

#if IB_SUBTRACTS
#if IB_RESULT_VECTOR > 1
#define IB_LOADED_RUN IB_TOTALS_RUN
#else
#define IB_LOADED_RUN 1
#endif
IB_NEIGHBOURS(IbLoadedRun, IB_T, IB_LOADED_RUN);

IB_FN void ib_load_totals(IB_GLOBAL const IB_T* out, IbTile tile, IB_T* totals) {
  IB_FOR(run, IB_TOTALS / IB_LOADED_RUN) {
    const i32 t = run * IB_LOADED_RUN;
    if (IB_ROW_OF(t) >= tile.rows || IB_COLUMN_OF(t) >= tile.columns) continue;
    IbLoadedRun loaded;
    loaded.whole = ((IB_GLOBAL const IbLoadedRun*)(out + tile.at + IB_ROW_OF(t) * tile.pitch + IB_COLUMN_OF(t)))->whole;
    IB_FOR(e, IB_LOADED_RUN) totals[t + e] = loaded.value[e];
  }
}
#endif

IB_KERNEL ib_main(IB_OPERANDS IB_DESTINATIONS const IbGiven given) {
  IB_BEGIN();
  IB_LARGE_SHARED(memory, IB_LOCAL_BYTES);
  IB_LOCAL u8* ring = (IB_LOCAL u8*)memory;
  const IbMatrixArgs args = given.product.args;

  for (i64 unit = IB_GROUP_X; unit < IB_UNITS(given.product); unit += IB_GROUPS_X) {
    IbTile tile = ib_tile_of(given.product, unit);
    const i64 first_step = ib_first_step(given.product, unit);
    const b8 is_unwanted = (b8)(IB_SUBTRACTS && tile.top + tile.rows <= given.product.triangular_rows &&
                                tile.left + tile.columns <= tile.top);
    const i32 steps = is_unwanted != 0 ? 0 : ib_steps_from(given.product, first_step);
    if (is_unwanted != 0) tile.rows = 0;
    const IbStarts at = ib_locate_matrices(args, tile.item);
    IbFeed_a a_feed;
    IbFeed_b b_feed;
    ib_start_a(&a_feed, ring, 0, a + at.a + tile.top * args.a.row + first_step * args.a.column, args.a.row,
               args.a.column, tile.rows, steps);
#if IB_LISTED_b
    ib_list_b(&b_feed, lane_places + tile.left, step_places + first_step, tile.columns);
    ib_start_b(&b_feed, ring, IB_SLAB(a), b + at.b, 0, 0, tile.columns, steps);
#else
    ib_start_b(&b_feed, ring, IB_SLAB(a), b + at.b + tile.left * args.b.column + first_step * args.b.row, args.b.column,
               args.b.row, tile.columns, steps);
#endif
    IB_T totals[IB_TOTALS];
    IB_FOR(t, IB_TOTALS) totals[t] = 0;
#if IB_SUBTRACTS
    if (IB_COMPUTES) ib_load_totals((IB_GLOBAL const IB_T*)out, tile, totals);
#endif
    IB_NO_UNROLL
    for (i32 stage = 0; stage < IB_STAGES - 1; ++stage) {
      ib_pad_if_last(&a_feed, &b_feed, steps - stage * IB_BLOCK_K);
      ib_pass_on(&a_feed, &b_feed, IB_STAGE);
    }
    ib_await_chunks();
    IB_BARRIER();

    // While one stage is multiplied, the one before it is filled. Operands are taken a turn ahead, even across the
    // barrier.
    u32 own_a = IB_BYTES(IB_OWN_PLACE_a);
    u32 own_b = IB_BYTES(IB_SLAB(a) + IB_OWN_PLACE_b);
    i32 stage = 0;
    u32 advance = IB_ROUND_THE_RING;
    IbOperands taken;
    if (IB_COMPUTES && !IB_EMULATES) taken = ib_take(IB_HELD_AT(ring, own_a), IB_HELD_AT(ring, own_b), 0);
    IB_NO_UNROLL
    for (i32 remaining = steps; remaining > 0; remaining -= IB_BLOCK_K) {
      ib_pad_if_last(&a_feed, &b_feed, remaining - (IB_STAGES - 1) * IB_BLOCK_K);
      ib_pass_on(&a_feed, &b_feed, advance);
      if (IB_COMPUTES) {
#if IB_EMULATES
        ib_multiply_slab(IB_HELD_AT(ring, own_a), IB_HELD_AT(ring, own_b), totals);
#else
        IB_UNROLL_ORDER
        for (i32 step = IB_TURN_STEPS; step < IB_BLOCK_K; step += IB_TURN_STEPS) {
          const IbOperands next = ib_take(IB_HELD_AT(ring, own_a), IB_HELD_AT(ring, own_b), step);
          ib_multiply(taken, totals);
          taken = next;
        }
#endif
      }
      stage = stage == IB_STAGES - 1 ? 0 : stage + 1;
      advance = IB_STAGES == 2 ? 0 - advance : stage == 0 ? IB_ROUND_THE_RING : IB_STAGE;
      own_a += advance;
      own_b += advance;
      ib_await_chunks();
      IB_BARRIER();
#if !IB_EMULATES
      if (IB_COMPUTES) {
        const IbOperands next = ib_take(IB_HELD_AT(ring, own_a), IB_HELD_AT(ring, own_b), 0);
        ib_multiply(taken, totals);
        taken = next;
      }
#endif
    }
    IB_GLOBAL_BARRIER();

    IB_LOCAL IB_RESULT* rows = (IB_LOCAL IB_RESULT*)memory;
    IB_NO_UNROLL
    for (i32 top = 0; top < IB_TILE_M; top += IB_RESULT_ROWS) {
      if (IB_COMPUTES) ib_stage_results(rows, top, totals);
      IB_BARRIER();
      const i32 vectors = ib_at_most(tile.rows - top, IB_RESULT_ROWS) * IB_ROW_VECTORS;
      for (i32 vector = IB_THREAD; vector < vectors; vector += IB_GROUP) {
        const i32 row = (i32)((u32)vector / IB_ROW_VECTORS);
        const i32 column = (i32)((u32)vector % IB_ROW_VECTORS * IB_RESULT_VECTOR);
        if (column >= tile.columns) continue;
        IbResults results;
        results.whole = ((IB_LOCAL const IbResults*)(rows + row * IB_RESULT_PITCH + column))->whole;
        ib_deliver(IB_PASS_DESTINATIONS given, tile.at + (top + row) * tile.pitch + column, results);
      }
      IB_BARRIER();
    }
  }
}
