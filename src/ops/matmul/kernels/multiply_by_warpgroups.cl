// A product of halves on Hopper. Each group stays for many units of work, and its warps have three roles:
// - one thread has the tensor copy engine fill a ring of IB_STAGES stages, each with a slab of both operands;
// - warpgroups multiply, 64 rows of the block each, and leave their results in shared memory;
// - the other warps deliver those meanwhile, through any fused program.
// The host defines IB_WGMMA, the instruction with its list of registers.

#define IB_WARPGROUPS (IB_TILE_M / 64)
#define IB_TOTALS (IB_TILE_N / 2)
#define IB_SLAB_BYTES(lanes) ((lanes) / 64 * IB_SQUARE_BYTES)
#define IB_STAGE_BYTES IB_SLAB_BYTES(IB_TILE_M + IB_TILE_N)
// The padding spreads the eight rows that a warp writes at once over the banks.
#define IB_RESULT_PITCH (IB_TILE_N + 8)
#define IB_ROW_VECTORS (IB_TILE_N / IB_RESULT_VECTOR)
#define IB_OTHER_WARPS (IB_GROUP / 32 - 4 * IB_WARPGROUPS)
#define IB_DELIVERING_THREADS (32 * (IB_OTHER_WARPS - 1))

struct IbWarpgroupArgs {
  IbTensorMap a;
  IbTensorMap b;
#if IB_HAS_WINDOWS
  IbWindows windows;
#endif
  IbGiven given;
};

struct IbShared {
  u8 stages[IB_STAGES][IB_STAGE_BYTES];
  IB_RESULT results[IB_TILE_M][IB_RESULT_PITCH];
  u64 filled[IB_STAGES];
  u64 emptied[IB_STAGES];
  u64 results_ready;
  u64 results_taken;
};
#define IB_SHARED_AT(member) IB_LOCAL_ADDRESS(&shared->member)

// A place in the ring.
struct IbTurn {
  i32 stage = 0;
  u32 parity = 0;

  __device__ void advance() {
    parity ^= ++stage == IB_STAGES;
    if (stage == IB_STAGES) stage = 0;
  }
};

#define IB_FOR_UNITS(unit) for (i64 unit = IB_GROUP_X; unit < IB_UNITS(given.product); unit += IB_GROUPS_X)
#define IB_IS_LAST(unit) ((unit) + IB_GROUPS_X >= IB_UNITS(given.product))

// `at` has the slab's first lane and step, and then the place in the batch.
IB_FN void ib_fetch_slab(u32 slab, const IbTensorMap* map, const i32* at, i32 lanes, b8 along_k, u32 filled) {
  IB_FOR(box, along_k != 0 ? 1 : lanes / 64) {
    const i32 corner[4] = {along_k != 0 ? at[1] : at[0] + 64 * box, along_k != 0 ? at[0] : at[1], at[2], at[3]};
    ib_copy_box(slab + box * IB_SQUARE_BYTES, map, corner, filled);
  }
}

#if IB_HAS_WINDOWS
// Each line of a box is 64 elements of one window.
IB_FN void ib_fetch_windows(u32 slab, const IbWarpgroupArgs& all, const IbTile& block, i32 step, u32 filled) {
  const i32 columns = (i32)all.given.product.args.columns;
  const IbWindowAxis& along = all.windows.axis[0];
  const IbWindowAxis& across = all.windows.axis[1];
  const u32 window = IB_ALONG_K_b ? (u32)block.item * columns + (u32)block.left : step;
  const u32 line = window / (u32)along.outputs;
  const u32 sample = line / (u32)across.outputs;
  IB_FOR(box, IB_ALONG_K_b ? 1 : IB_TILE_N / 64) {
    const u32 element = IB_ALONG_K_b ? step : ib_at_most(block.left + 64 * box, columns - 64);
    const u32 tap = element / (u32)all.windows.tap_elements;
    const u32 tap_line = tap / (u32)along.taps;
    const i32 corner[4] = {(i32)(element - tap * all.windows.tap_elements),
                           (i32)((window - line * along.outputs) * along.stride - along.before),
                           (i32)((line - sample * across.outputs) * across.stride - across.before), (i32)sample};
    ib_copy_windows(slab + box * IB_SQUARE_BYTES, &all.b, corner, (u16)((tap - tap_line * along.taps) * along.dilation),
                    (u16)(tap_line * across.dilation), filled);
  }
}
#endif

IB_FN void ib_fetch_unit(IbShared* shared, const IbWarpgroupArgs& all, i64 unit, IbTurn& turn) {
  const IbProductArgs& product = all.given.product;
  const IbMatrixArgs& args = product.args;
  const IbTile block = ib_tile_of(product, unit);
  const i32 first_step = (i32)ib_first_step(product, unit);
  const i32 end = first_step + ib_steps_from(product, first_step);
  const i32 slow = (i32)(args.rank > 1 ? ib_quotient(block.item, args.extent[1]) : block.item);
  const i32 fast = args.rank > 1 ? (i32)(block.item - slow * args.extent[1]) : 0;
  for (i32 step = first_step; step < end; step += 64, turn.advance()) {
    const i32 a_at[4] = {(i32)block.top, step, args.a.batch[1] != 0 ? fast : 0, args.a.batch[0] != 0 ? slow : 0};
    const u32 stage = IB_SHARED_AT(stages[turn.stage]);
    const u32 filled = IB_SHARED_AT(filled[turn.stage]);
    ib_await(IB_SHARED_AT(emptied[turn.stage]), turn.parity ^ 1);
    ib_arrive_expecting(filled, IB_STAGE_BYTES);
    ib_fetch_slab(stage, &all.a, a_at, IB_TILE_M, IB_ALONG_K_a, filled);
#if IB_HAS_WINDOWS
    ib_fetch_windows(stage + IB_SLAB_BYTES(IB_TILE_M), all, block, step, filled);
#else
    const i32 b_at[4] = {(i32)block.left, step, args.b.batch[1] != 0 ? fast : 0, args.b.batch[0] != 0 ? slow : 0};
    ib_fetch_slab(stage + IB_SLAB_BYTES(IB_TILE_M), &all.b, b_at, IB_TILE_N, IB_ALONG_K_b, filled);
#endif
  }
}

IB_FN void ib_release_stage(IbShared* shared, i32 stage) {
  if (IB_THREAD % 32 == 0) ib_arrive(IB_SHARED_AT(emptied[stage]));
}

IB_FN void ib_multiply_piece(IbShared* shared, i32 warpgroup, i32 steps, IbTurn& turn, f32* totals) {
  i32 previous = 0;
  ib_pin<IB_TOTALS>(totals);
  IB_NO_UNROLL
  for (i32 step = 0; step < steps; step += 64, turn.advance()) {
    const u32 stage = IB_SHARED_AT(stages[turn.stage]);
    ib_await(IB_SHARED_AT(filled[turn.stage]), turn.parity);
    IB_PTX("wgmma.fence.sync.aligned;" :: : "memory");
    IB_FOR(k, 4) {
      IB_WGMMA(totals, ib_operand_at(stage + warpgroup * IB_SQUARE_BYTES, 16 * k, IB_ALONG_K_a),
               ib_operand_at(stage + IB_SLAB_BYTES(IB_TILE_M), 16 * k, IB_ALONG_K_b), step + k);
    }
    IB_PTX("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" :: : "memory");
    if (step > 0) ib_release_stage(shared, previous);
    previous = turn.stage;
  }
  IB_PTX("wgmma.wait_group.sync.aligned 0;" :: : "memory");
  ib_pin<IB_TOTALS>(totals);
  ib_release_stage(shared, previous);
}

// A thread has two neighbours in each of two rows, in every eight columns. NaN is made canonical on delivery.
IB_FN void ib_stage_results(IB_RESULT* warp_rows, const f32* totals) {
  IB_RESULT* own = warp_rows + IB_THREAD % 32 / 4 * IB_RESULT_PITCH + IB_THREAD % 4 * 2;
  IB_FOR(pair, IB_TOTALS / 2) {
    void* to = own + pair % 2 * 8 * IB_RESULT_PITCH + pair / 2 * 8;
#if IB_RESULT_IS_HALF
    *(u32*)to = ib_round_pair(totals[2 * pair], totals[2 * pair + 1]);
#else
    *(IB_PACK(f32, 2)*)to = {totals[2 * pair], totals[2 * pair + 1]};
#endif
  }
}

// `threads` threads deliver the block's rows from `top` to before `end`.
IB_FN void ib_deliver_rows(IB_DESTINATIONS const IbGiven& given, const IbShared* shared, const IbTile& block, i32 top,
                           i32 end, i32 thread, i32 threads) {
  const i32 vectors = ib_at_most(block.rows, end) * IB_ROW_VECTORS;
#ifdef IB_FED
  IB_NO_UNROLL
#else
#pragma unroll 4
#endif
  for (i32 vector = top * IB_ROW_VECTORS + thread; vector < vectors; vector += threads) {
    const i32 row = (i32)((u32)vector / IB_ROW_VECTORS);
    const i32 column = (i32)((u32)vector % IB_ROW_VECTORS * IB_RESULT_VECTOR);
    IbResults results;
    results.whole = ((const IbResults*)&shared->results[row][column])->whole;
#if !IB_RESULT_IS_HALF
    IB_FOR(e, IB_RESULT_VECTOR) results.value[e] = ib_canonical_f32(results.value[e]);
#elif IB_RESULT_VECTOR == 1
    if (results.whole == 0x7fff) results.whole = IB_ROUND_TOTAL(ib_nan_f32());
#else
    // The conversion's NaN has every bit but the sign, so that adding 1 carries into it.
    u32 pairs[IB_RESULT_VECTOR / 2];
    memcpy(pairs, &results, sizeof pairs);
    IB_FOR(e, IB_RESULT_VECTOR / 2) {
      const u32 is_nan = ((pairs[e] & 0x7fff7fffU) + 0x10001U) >> 15 & 0x10001U;
      pairs[e] -= is_nan * (0x7fffU - IB_ROUND_TOTAL(ib_nan_f32()));
    }
    memcpy(&results, pairs, sizeof pairs);
#endif
    if (column < block.columns) ib_deliver(IB_PASS_DESTINATIONS given, block.at + row * block.pitch + column, results);
  }
}

// The sum of the pieces so far does not fit in registers beside their totals. Half of it waits where the warp's results
// will go.
#define IB_KEPT (IB_TOTALS / 2)

IB_FN void ib_keep_sum(const f32* totals, f32* kept, IB_PACK(f32, 4) * parked) {
  IB_FOR(t, IB_KEPT) kept[t] = totals[t];
  IB_FOR(v, IB_KEPT / 4) {
    const f32* from = totals + IB_KEPT + 4 * v;
    parked[32 * v] = {from[0], from[1], from[2], from[3]};
  }
}

IB_FN void ib_add_kept_sum(f32* totals, const f32* kept, const IB_PACK(f32, 4) * parked) {
  IB_FOR(t, IB_KEPT) totals[t] += kept[t];
  IB_FOR(v, IB_KEPT / 4) {
    const IB_PACK(f32, 4) sum = parked[32 * v];
    IB_FOR(e, 4) totals[IB_KEPT + 4 * v + e] += sum.lane[e];
  }
}

IB_KERNEL ib_main(IB_DESTINATIONS const __grid_constant__ IbWarpgroupArgs all) {
  IB_LARGE_SHARED(memory, 0);
  IbShared* shared = (IbShared*)memory;
  const IbGiven& given = all.given;
  // Through the shuffle, the compiler knows that it is the same throughout a warp.
  const i32 warp = __shfl_sync(0xffffffffU, IB_THREAD / 32, 0);
  if (IB_THREAD == 0) {
    ib_prefetch_map(&all.a);
    ib_prefetch_map(&all.b);
    IB_FOR(stage, IB_STAGES) {
      ib_start_barrier(IB_SHARED_AT(filled[stage]), 1);
      ib_start_barrier(IB_SHARED_AT(emptied[stage]), 4 * IB_WARPGROUPS);
    }
    ib_start_barrier(IB_SHARED_AT(results_ready), 128 * IB_WARPGROUPS);
    ib_start_barrier(IB_SHARED_AT(results_taken), IB_DELIVERING_THREADS);
    IB_PTX("fence.mbarrier_init.release.cluster;" :: : "memory");
  }
  IB_BARRIER();
  IB_BEGIN();

  IbTurn turn;
  u32 results_parity = 0;
  if (warp < IB_OTHER_WARPS) {
#if IB_MULTIPLYING_REGISTERS > 0
    IB_PTX("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(IB_OTHER_REGISTERS));
#endif
    if (IB_THREAD == 0) {
      IB_FOR_UNITS(unit) ib_fetch_unit(shared, all, unit, turn);
    } else if (warp > 0) {
      IB_FOR_UNITS(unit) {
        if (IB_IS_LAST(unit)) break;
        const IbTile block = ib_tile_of(given.product, unit);
        ib_await(IB_SHARED_AT(results_ready), results_parity);
        ib_deliver_rows(IB_PASS_DESTINATIONS given, shared, block, 0, IB_TILE_M, IB_THREAD - 32, IB_DELIVERING_THREADS);
        ib_arrive(IB_SHARED_AT(results_taken));
        results_parity ^= 1;
      }
    }
    __syncwarp();
  } else {
#if IB_MULTIPLYING_REGISTERS > 0
    IB_PTX("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(IB_MULTIPLYING_REGISTERS));
#endif
    const i32 top = 16 * (warp - IB_OTHER_WARPS);
    IB_FOR_UNITS(unit) {
      i32 steps = ib_steps_from(given.product, ib_first_step(given.product, unit));
      f32 totals[IB_TOTALS];
      results_parity ^= 1;
#if IB_ADDS_PIECES
      f32 kept[IB_KEPT];
      IB_PACK(f32, 4)* parked = (IB_PACK(f32, 4)*)shared->results[top] + IB_THREAD % 32;
      IB_NO_UNROLL
      for (i32 done = 0; true; done += IB_PIECE_STEPS) {
        ib_multiply_piece(shared, top / 64, ib_at_most(steps - done, IB_PIECE_STEPS), turn, totals);
        if (done == 0) {
          ib_await(IB_SHARED_AT(results_taken), results_parity);
        } else {
          ib_add_kept_sum(totals, kept, parked);
        }
        if (done + IB_PIECE_STEPS >= steps) break;
        ib_keep_sum(totals, kept, parked);
      }
      __syncwarp();
#else
      ib_multiply_piece(shared, top / 64, steps, turn, totals);
      ib_await(IB_SHARED_AT(results_taken), results_parity);
#endif
      ib_stage_results(shared->results[top], totals);
      if (!IB_IS_LAST(unit)) {
        ib_arrive(IB_SHARED_AT(results_ready));
        continue;
      }
      // With nothing more to multiply, these warps are the quicker.
      __syncwarp();
      ib_deliver_rows(IB_PASS_DESTINATIONS given, shared, ib_tile_of(given.product, unit), top, top + 16,
                      IB_THREAD % 32, 32);
    }
  }
}
