// Attention, or its gradients, with scores that never leave the registers. With IB_STORES_TOTALS the results are the
// products in f32, which the host has yet to scale; only then may there be several pieces.

typedef IB_GLOBAL const IB_T* IbGiven;
IB_NEIGHBOURS(IbResultRun, IB_RESULT, IB_TOTALS_RUN);

IB_FN i64 ib_start_of(IbAttendArgs args, IbHeads array, i64 head) {
  const u32 of_keys = (u32)head / (u32)args.sharers;
  const u32 sample = of_keys / (u32)args.heads;
  return array.offset + sample * array.sample + (of_keys - sample * args.heads) * array.head +
         (head - of_keys * args.sharers) * array.sharer;
}

IB_FN IbRows ib_rows_of(IbAttendArgs args, IbGiven memory, IbHeads array, i64 head, i64 count) {
  const IbRows rows = {memory + ib_start_of(args, array, head), array.row, (i32)count};
  return rows;
}

// The bands of heads come in turn, and in each the blocks with the most work come first.
IB_FN void ib_locate_unit(IbAttendArgs args, u32 number, IbUnit* unit) {
  const u32 first_head = number / (u32)(args.band * args.blocks) * (u32)args.band;
  const u32 in_band = number - first_head * (u32)args.blocks;
  const u32 heads = (u32)ib_at_most(args.all_heads - first_head, (i32)args.band);
  const i32 rank = (i32)(in_band / heads);
  unit->head = first_head + in_band % heads;
  unit->top = (IB_OWNS_KEYS ? rank : (i32)args.blocks - 1 - rank) * IB_OWN_ROWS;
}

IB_FN void ib_store_totals(IbAttendArgs args, const IbUnit* unit, IB_GLOBAL IB_RESULT* results, const f32* totals,
                           const f32* factors, bool goes_on) {
  results += ib_start_of(args, args.results, unit->head);
  IB_FOR(run, IB_TOTALS / IB_TOTALS_RUN) {
    const i32 t = run * IB_TOTALS_RUN;
    const i32 row = unit->top + (i32)IB_ROW(IB_ROW_OF_TOTAL(t));
    if (row >= unit->own[0].count || IB_COLUMN_OF_TOTAL(t) >= IB_HEAD_WIDTH) continue;
    IB_GLOBAL IbResultRun* place = (IB_GLOBAL IbResultRun*)(results + row * args.results.row + IB_COLUMN_OF_TOTAL(t));
    IbResultRun found;
#if IB_STORES_TOTALS
    if (goes_on) found.whole = place->whole;
    IB_FOR(e, IB_TOTALS_RUN) found.value[e] = goes_on ? found.value[e] + totals[t + e] : totals[t + e];
#else
    IB_FOR(e, IB_TOTALS_RUN) found.value[e] = IB_ROUND_TOTAL(totals[t + e] * factors[IB_ROW_OF_TOTAL(t)]);
#endif
    place->whole = found.whole;
  }
}

// The output's `second` results are the statistics, and the keys' are the values' gradients.
IB_FN void ib_store_piece(IbAttendArgs args, IB_LOCAL IbHeld* held, const IbUnit* unit, const IbGathered* gathered,
                          IB_GLOBAL IB_RESULT* results, IB_GLOBAL void* second, bool goes_on) {
  const f32 keeping_scale = ib_from_bits_f32((u32)args.keeping_scale);
  f32 factors[IB_ROWS];
#if IB_GOAL == IB_OF_OUTPUT
  f32 sums[IB_ROWS];
  ib_share_sums(gathered->sums, sums, held->board);
  IB_FOR(r, IB_ROWS) {
    factors[r] = sums[r] == 0 ? 0 : keeping_scale / sums[r];
    const i32 row = unit->top + (i32)IB_ROW(r);
    if (!IB_LEADS_ROW || row >= args.queries) continue;
    IB_GLOBAL f32* total = (IB_GLOBAL f32*)second + (args.all_heads + unit->head) * args.queries + row;
    *total = ib_canonical_f32(goes_on ? *total + sums[r] : sums[r]);
  }
#else
#if IB_OWNS_KEYS
  IB_FOR(r, IB_ROWS) factors[r] = keeping_scale;
  ib_store_totals(args, unit, (IB_GLOBAL IB_RESULT*)second, gathered->totals[1], factors, goes_on);
#endif
  IB_FOR(r, IB_ROWS) factors[r] = ib_from_bits_f32((u32)args.scale);
#endif
  ib_store_totals(args, unit, results, gathered->totals[0], factors, goes_on);
}

// Each weight is rounded, so no sum can start before its row's highest score is known.
IB_FN void ib_search_peaks(IbAttendArgs args, IB_LOCAL IbHeld* held, const IbUnit* unit, f32* peaks,
                           IB_GLOBAL f32* stored) {
  const i32 end = IB_IS_CAUSAL ? ib_at_most(args.keys, unit->top + IB_OWN_ROWS) : (i32)args.keys;
  IB_FOR(r, IB_ROWS) peaks[r] = IB_HIDDEN;
  ib_start_turns(args, held, unit, 0, end, false);
  IB_NO_UNROLL
  for (i32 first = 0; first < end; first += IB_TURN) {
    ib_await_turn();
    ib_fetch_turn(args, held, unit, first + (IB_STAGES - 1) * IB_TURN, end, false);
    ib_find_peaks(args, held, unit, first, peaks);
  }
  ib_share_peaks(peaks, held->board);
  IB_FOR(r, IB_ROWS) {
    const i32 row = unit->top + (i32)IB_ROW(r);
    if (IB_LEADS_ROW && row < args.queries) stored[unit->head * args.queries + row] = ib_canonical_f32(peaks[r]);
    if (peaks[r] == IB_HIDDEN) peaks[r] = 0;
  }
}

IB_KERNEL ib_main(IbGiven query, IbGiven key, IbGiven value, IbGiven gradient, IB_GLOBAL const IB_MASK* mask,
                  IB_GLOBAL const f32* peaks, IB_GLOBAL const f32* inverse_totals, IB_GLOBAL const f32* effects,
                  IB_GLOBAL IB_RESULT* results, IB_GLOBAL u32* second, const IbAttendArgs args) {
  IB_BEGIN();
  IB_LARGE_SHARED(memory, sizeof(IbHeld));
  IB_LOCAL IbHeld* held = (IB_LOCAL IbHeld*)memory;
  for (i64 number = IB_GROUP_X; number < args.all_heads * args.blocks; number += IB_GROUPS_X) {
    IbUnit unit;
    ib_locate_unit(args, (u32)number, &unit);
    IbRows* of_queries = IB_OWNS_KEYS ? unit.others : unit.own;
    IbRows* of_keys = IB_OWNS_KEYS ? unit.own : unit.others;
    of_queries[0] = ib_rows_of(args, query, args.query, unit.head, args.queries);
    of_queries[1] = ib_rows_of(args, gradient, args.gradient, unit.head, args.queries);
    of_keys[0] = ib_rows_of(args, key, args.key, unit.head, args.keys);
    of_keys[1] = ib_rows_of(args, value, args.value, unit.head, args.keys);
    unit.statistics[0] = peaks + unit.head * args.queries;
    unit.statistics[1] = inverse_totals + unit.head * args.queries;
    unit.statistics[2] = effects + unit.head * args.queries;
    unit.mask = mask + ib_start_of(args, args.mask, unit.head);

    IB_BARRIER();
    IB_FOR(k, IB_GOAL == IB_OF_OUTPUT ? 1 : 2) ib_fetch_rows(held->own[k], unit.own[k], unit.top, IB_OWN_ROWS);
    IbGathered gathered;
#if IB_GOAL == IB_OF_OUTPUT
    ib_search_peaks(args, held, &unit, gathered.statistics[0], (IB_GLOBAL f32*)second);
#elif IB_GOAL == IB_OF_QUERIES
    IB_FOR(k, 3) IB_FOR(r, IB_ROWS) {
      gathered.statistics[k][r] = unit.statistics[k][ib_at_most(unit.top + IB_ROW(r), (i32)args.queries - 1)];
    }
#endif

    i32 start = 0;
    i32 end = unit.others[0].count;
    if (IB_IS_CAUSAL && IB_OWNS_KEYS) {
      // Zeros before a sum change nothing, as long as no piece moves.
      start = unit.top & -(end > IB_PIECE_STEPS ? IB_PIECE_STEPS : IB_CAUSAL_SPAN);
    } else if (IB_IS_CAUSAL) {
      end = ib_at_most((unit.top & -IB_CAUSAL_SPAN) + ib_at_most(args.queries, IB_CAUSAL_SPAN), end);
      unit.others[0].count = unit.others[1].count = end;
    }
    ib_start_turns(args, held, &unit, start, end, true);
    i32 first = start;
    do {
      const bool goes_on = first > start;
      const i32 piece_end = IB_STORES_TOTALS ? ib_at_most(first + IB_PIECE_STEPS, end) : end;
      IB_FOR(s, IB_SUMS) gathered.sums[s] = 0;
      IB_FOR(k, IB_OWNS_KEYS ? 2 : 1) IB_FOR(t, IB_TOTALS) gathered.totals[k][t] = 0;
      IB_NO_UNROLL
      for (; first < piece_end; first += IB_TURN) {
        ib_await_turn();
        ib_fetch_turn(args, held, &unit, first + (IB_STAGES - 1) * IB_TURN, end, true);
        ib_take_turn(args, held, &unit, first, &gathered);
      }
      ib_store_piece(args, held, &unit, &gathered, results, second, IB_STORES_TOTALS && goes_on);
    } while (IB_STORES_TOTALS && first < end);
#if IB_ASYNC
    // A unit with no turns has yet to wait for its own rows.
    IB_PTX("cp.async.wait_all;" :: : "memory");
#endif
  }
}
