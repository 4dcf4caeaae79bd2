// Brings slabs of one operand to local memory. It is included with IB_SIDE as a, and as b. A slab has IB_BLOCK_K steps
// of IB_LANES_ rows of a or columns of b. Its lines run along k or across it: IB_ALONG_K_ says which in the operand,
// and IB_HELD_ALONG_K_ in local memory. Threads move it in chunks, each of which is wholly inside the matrix or
// outside. With IB_ASYNC_ the GPU copies them by itself. Otherwise they wait in registers while a slab is multiplied,
// and become IB_HELD on their way.

#ifndef IB_OWN
#define IB_OWN(prefix) IB_OF(prefix, IB_SIDE)

// Held lines are padded, which spreads them over the banks.
#define IB_HELD_LINE(side) (IB_OF(IB_HELD_ALONG_K_, side) ? IB_BLOCK_K : IB_OF(IB_LANES_, side))
#define IB_PITCH(side) (IB_HELD_LINE(side) + IB_PADDING)
#define IB_PLANE(side) (IB_BLOCK_K * IB_OF(IB_LANES_, side) / IB_HELD_LINE(side) * IB_PITCH(side))
// To emulate tensor cores, a second plane has the exponents.
#define IB_SLAB(side) (IB_PLANE(side) * (IB_EMULATES ? 2 : 1))
#define IB_PLACE(side, lane, step) \
  (IB_OF(IB_HELD_ALONG_K_, side) ? (lane) * IB_PITCH(side) + (step) : (step) * IB_PITCH(side) + (lane))
// Places that move round the ring are kept in bytes, since a pointer would take two registers.
#define IB_BYTES(elements) ((u32)(elements) * (u32)sizeof(IB_HELD))
#define IB_HELD_AT(ring, bytes) ((IB_LOCAL IB_HELD*)((ring) + (bytes)))

// A thread's s'th chunk is the sum of a part that depends on the thread alone, and one that depends on s alone.
#define IB_LINE (IB_OWN(IB_ALONG_K_) ? IB_BLOCK_K : IB_OWN(IB_LANES_))
#define IB_CHUNKS (IB_BLOCK_K * IB_OWN(IB_LANES_) / IB_OWN(IB_CHUNK_))
#define IB_SHARE ((IB_CHUNKS + IB_GROUP - 1) / IB_GROUP)
#define IB_FOR_CHUNKS(s) IB_UNROLL_ORDER for (i32 s = 0; s < IB_SHARE; ++s)
#define IB_LINE_OF(chunk) ((i32)((u32)(chunk) * IB_OWN(IB_CHUNK_) / IB_LINE))
#define IB_START_OF(chunk) ((i32)((u32)(chunk) * IB_OWN(IB_CHUNK_) % IB_LINE))
#define IB_LANE_OF(chunk) (IB_OWN(IB_ALONG_K_) ? IB_LINE_OF(chunk) : IB_START_OF(chunk))
#define IB_STEP_OF(chunk) (IB_OWN(IB_ALONG_K_) ? IB_START_OF(chunk) : IB_LINE_OF(chunk))
#define IB_PLACE_OF(chunk) IB_PLACE(IB_SIDE, IB_LANE_OF(chunk), IB_STEP_OF(chunk))
#define IB_TARGET(feed, s) (IB_HELD_AT((feed)->ring, (feed)->to) + IB_PLACE_OF((s) * IB_GROUP))
#define IB_HAS_CHUNKS (IB_CHUNKS >= IB_GROUP || IB_THREAD < IB_CHUNKS)
#endif

IB_NEIGHBOURS(IB_OWN(IbChunk_), IB_OWN(IB_TYPE_), IB_OWN(IB_CHUNK_));
IB_NEIGHBOURS(IB_OWN(IbHeldChunk_), IB_HELD, IB_OWN(IB_CHUNK_));

// All is counted from the thread's first chunk. The compiler keeps what changes with each slab, where it would work
// the rest out again and again.
typedef struct {
  IB_GLOBAL const IB_OWN(IB_TYPE_) * from;
  i64 line;
  i64 neighbour;
  IB_LOCAL u8* ring;
  u32 to;
  // How many of each the matrix has left.
  i32 lanes;
  i32 steps;
  IB_OWN(IbChunk_) share[IB_OWN(IB_ASYNC_) ? 1 : IB_SHARE];
#if IB_OWN(IB_LISTED_)
  i32 lane_place[IB_SHARE];
  IB_GLOBAL const i32* step_places;
#endif
} IB_OWN(IbFeed_);

#if IB_OWN(IB_LISTED_)
IB_FN void IB_OWN(ib_list_)(IB_OWN(IbFeed_) * feed, IB_GLOBAL const i32* lane_places, IB_GLOBAL const i32* step_places,
                            i32 lanes) {
  IB_FOR_CHUNKS(s) {
    const i32 lane = IB_LANE_OF(IB_THREAD) + IB_LANE_OF(s * IB_GROUP);
    feed->lane_place[s] = lane < lanes ? lane_places[lane] : 0;
  }
  feed->step_places = step_places + IB_STEP_OF(IB_THREAD);
}
#endif

IB_FN void IB_OWN(ib_fetch_)(IB_OWN(IbFeed_) * feed) {
#if IB_OWN(IB_LISTED_)
  i32 step_place[IB_SHARE];
  IB_FOR_CHUNKS(s)
  step_place[s] = IB_STEP_OF(s * IB_GROUP) < feed->steps ? feed->step_places[IB_STEP_OF(s * IB_GROUP)] : 0;
  feed->step_places += IB_BLOCK_K;
#endif
  IB_FOR_CHUNKS(s) {
    IB_GLOBAL const IB_OWN(IB_TYPE_)* from = feed -> from;
#if IB_OWN(IB_LISTED_)
    from += feed->lane_place[s] + step_place[s];
#else
    from += IB_LINE_OF(s * IB_GROUP) * feed->line + IB_START_OF(s * IB_GROUP) * feed->neighbour;
#endif
    const b8 is_inside = (b8)(IB_LANE_OF(s * IB_GROUP) < feed->lanes && IB_STEP_OF(s * IB_GROUP) < feed->steps);
#if IB_OWN(IB_ASYNC_)
    // clang-format off
#define IB_COPY_THROUGH(caches)                                                                              \
  IB_PTX("{ .reg .pred p; setp.ne.b32 p, %3, 0; @p cp.async." caches ".shared.global [%0], [%1], %2; }"      \
         ::"r"(IB_LOCAL_ADDRESS(feed->ring) + feed->to + IB_BYTES(IB_PLACE_OF(s * IB_GROUP))),              \
           "l"(from), "n"((i32)sizeof feed->share), "r"((i32)is_inside))
    // clang-format on
    if (sizeof feed->share == 16) {
      IB_COPY_THROUGH("cg");
    } else {
      IB_COPY_THROUGH("ca");
    }
#else
    if (is_inside != 0) feed->share[s].whole = ((IB_GLOBAL const IB_OWN(IbChunk_)*)from)->whole;
#endif
  }
  feed->from += IB_BLOCK_K * (IB_OWN(IB_ALONG_K_) ? feed->neighbour : feed->line);
  feed->steps -= IB_BLOCK_K;
  if (feed->steps <= 0) feed->lanes = 0;
}

// Fills what lies beyond the last step of the next slab to reach local memory.
IB_FN void IB_OWN(ib_pad_)(IB_OWN(IbFeed_) * feed, i32 steps) {
  IB_OWN(IbChunk_) padding;
  IB_FOR(e, IB_OWN(IB_CHUNK_)) padding.value[e] = IB_OWN(IB_ZERO_);
  IB_FOR_CHUNKS(s) {
    if (IB_STEP_OF(IB_THREAD) + IB_STEP_OF(s * IB_GROUP) < steps) continue;
#if IB_OWN(IB_ASYNC_)
    if (IB_HAS_CHUNKS) ((IB_LOCAL IB_OWN(IbChunk_)*)IB_TARGET(feed, s))->whole = padding.whole;
#else
    feed->share[s].whole = padding.whole;
#endif
  }
}

IB_FN void IB_OWN(ib_start_)(IB_OWN(IbFeed_) * feed, IB_LOCAL u8* ring, i32 slab,
                             IB_GLOBAL const IB_OWN(IB_TYPE_) * corner, i64 lane, i64 step, i32 lanes, i32 steps) {
  feed->line = IB_OWN(IB_ALONG_K_) ? lane : step;
  feed->neighbour = IB_OWN(IB_CHUNK_) > 1 ? 1 : IB_OWN(IB_ALONG_K_) ? step : lane;
  feed->from = corner + IB_LINE_OF(IB_THREAD) * feed->line + IB_START_OF(IB_THREAD) * feed->neighbour;
  feed->ring = ring;
  feed->to = IB_BYTES(slab + IB_PLACE_OF(IB_THREAD));
  feed->lanes = IB_HAS_CHUNKS ? lanes - IB_LANE_OF(IB_THREAD) : 0;
  feed->steps = steps - IB_STEP_OF(IB_THREAD);
#if !IB_OWN(IB_ASYNC_)
  IB_OWN(ib_pad_)(feed, 0);
  IB_OWN(ib_fetch_)(feed);
#endif
}

#if !IB_OWN(IB_ASYNC_)
IB_FN void IB_OWN(ib_hold_)(IB_LOCAL IB_HELD* to, IB_OWN(IbHeldChunk_) held) {
  if (IB_OWN(IB_ALONG_K_) == IB_OWN(IB_HELD_ALONG_K_)) {
    ((IB_LOCAL IB_OWN(IbHeldChunk_)*)to)->whole = held.whole;
  } else {
    IB_FOR(e, IB_OWN(IB_CHUNK_)) to[e * IB_PITCH(IB_SIDE)] = held.value[e];
  }
}
#endif

// Sends one more slab on its way to local memory. The next will lie `advance` bytes from it.
IB_FN void IB_OWN(ib_pass_on_)(IB_OWN(IbFeed_) * feed, u32 advance) {
#if !IB_OWN(IB_ASYNC_)
  IB_FOR_CHUNKS(s) {
    if (!IB_HAS_CHUNKS) continue;
    IB_OWN(IbHeldChunk_) held;
#if IB_OF(IB_WIDTH_, IB_HELD) == 16
    held.whole = feed->share[s].whole;
#else
    IB_FOR(e, IB_OWN(IB_CHUNK_)) held.value[e] = IB_WIDEN(IB_OWN(IB_TYPE_), feed->share[s].value[e]);
#endif
    IB_OWN(ib_hold_)(IB_TARGET(feed, s), held);
#if IB_EMULATES
    IB_FOR(e, IB_OWN(IB_CHUNK_)) {
      held.value[e] = ib_from_bits_f32((u32)ib_rule_exponent(held.value[e], IB_LEAST_EXPONENT));
    }
    IB_OWN(ib_hold_)(IB_TARGET(feed, s) + IB_PLANE(IB_SIDE), held);
#endif
  }
#endif
  IB_OWN(ib_fetch_)(feed);
  feed->to += advance;
}
