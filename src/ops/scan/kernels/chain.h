// Lets a group find the sum of the segments before its own, so that one launch reads the input once. Groups take their
// segments in the order in which they start, and so wait only for groups that are running or done.
//
// `links` starts as zeros: a counter, then two states for each segment, word by word. Each word holds 32 bits and a
// mark that they have arrived, so no fence is needed.

enum { IB_OWN_SUM, IB_SUM_SO_FAR, IB_LINK_WORDS = sizeof(IbState) / 4 };

typedef union {
  IbState state;
  u32 word[IB_LINK_WORDS];
} IbLink;

IB_FN IB_GLOBAL volatile u64* ib_link_word(IB_GLOBAL u64* links, IbArgs args, i32 kind, i64 index, i32 word) {
  return links + 1 + (kind * IB_LINK_WORDS + word) * args.tiles + index;
}

IB_FN void ib_publish(IB_GLOBAL u64* links, IbArgs args, i32 kind, i64 index, IbState state) {
  IbLink link;
  link.state = state;
  IB_UNROLL
  for (i32 k = 0; k < IB_LINK_WORDS; ++k) *ib_link_word(links, args, kind, index, k) = (u64)1 << 32 | link.word[k];
}

IB_FN IbState ib_await(IB_GLOBAL u64* links, IbArgs args, i32 kind, i64 index) {
  IbLink link;
  for (u32 arrived = 0; arrived == 0;) {
    arrived = 1;
    IB_UNROLL
    for (i32 k = 0; k < IB_LINK_WORDS; ++k) {
      const u64 word = *ib_link_word(links, args, kind, index, k);
      link.word[k] = (u32)word;
      arrived &= (u32)(word >> 32);
    }
  }
  return link.state;
}

// Every thread must call this.
IB_FN i64 ib_take_segment(IB_GLOBAL u64* links, IB_LOCAL i32* taken) {
  if (IB_THREAD == 0) *taken = IB_FETCH_ADD_32((IB_GLOBAL i32*)links, 1);
  IB_BARRIER();
  return *taken;
}

// The sum of the line before segment `index`, whose own sum is `own`. Each thread takes one of the nearest segments,
// and the last thread all that lies further back. Every thread must call this.
IB_FN IbState ib_look_back(IB_GLOBAL u64* links, IB_LOCAL IbState* states, IbArgs args, i64 index, i64 split,
                           IbState own) {
  const i32 thread = IB_THREAD;
  if (thread == 0) ib_publish(links, args, IB_OWN_SUM, index, own);
  IB_BARRIER();
  IbState state = ib_start();
  if (thread < split) {
    state = ib_await(links, args, thread == IB_GROUP - 1 ? IB_SUM_SO_FAR : IB_OWN_SUM, index - 1 - thread);
  }
  ib_states_before(states, state);
  state = states[IB_SCAN_STATES - 1];
  if (thread == 0) ib_publish(links, args, IB_SUM_SO_FAR, index, ib_merge(state, own));
  return state;
}
