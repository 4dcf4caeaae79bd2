// Adds args.items values to their bins. With IB_PRIVATE_BINS, a group first sums its share in local memory, in words of
// 32 bits because those have atomic instructions there. With IB_FLOAT_BINS, a bin that loses anything is a fault.

#if IB_EXACT
#define IB_WORDS IB_LIMBS
#else
#define IB_WORDS 2
#endif

// The quick limb weighs 2^scale, and takes significands that are shifted by at most `spare` bits.
typedef struct {
  i32 scale;
  i32 spare;
} IbQuickRange;

#if IB_HAS_QUICK_LIMB && !IB_PRIVATE_BINS
#define IB_SAMPLES (IB_GROUP < 32 ? IB_GROUP : 32)

// Every group takes the same sample, and so finds the same range. Every thread must call this.
IB_FN IbQuickRange ib_choose_quick_range(IB_INPUTS IbArgs args, IB_LOCAL i32* scales) {
  if (IB_THREAD < IB_SAMPLES) {
    const IbCursor at = ib_locate_item(args, IB_THREAD * (args.items / IB_SAMPLES));
    const f32 x = ib_compute(args, ib_load(IB_PASS_INPUTS args, at), 0).IB_FIRST;
    scales[IB_THREAD] = ib_isfinite_f32(x) != 0 ? ib_scale_f32(x) : 0;
  }
  IB_BARRIER();
  i32 largest = 0;
  for (i32 k = 0; k < IB_SAMPLES; ++k) largest = scales[k] > largest ? scales[k] : largest;
  const i32 spare = ib_leading_zeros((u64)args.items) - 1 - IB_PRECISION_f32;
  // Room for values four times the largest seen.
  const i32 scale = largest + 2 - spare;
  const IbQuickRange range = {scale > 0 ? scale : 0, spare};
  return range;
}
#endif

IB_FN void ib_add_to_bin(IB_GLOBAL i64* bin, i64 stride, IbQuickRange quick, IB_INPUT x) {
#if IB_HAS_QUICK_LIMB
  const i32 shift = ib_scale_f32(x) - quick.scale;
  if (shift >= 0 && shift <= quick.spare && ib_isfinite_f32(x) != 0) {
    const i64 amount = (i64)(ib_significand_f32(x) << shift);
    IB_FETCH_ADD_64(bin + IB_QUICK_LIMB * stride, x < 0 ? -amount : amount);
    return;
  }
#endif
#if IB_EXACT
  const IbAddend addend = ib_addend(x);
  ib_add_to_limb(bin, stride, addend.limb, addend.low);
  ib_add_to_limb(bin, stride, addend.limb + 1, addend.high);
  if (addend.marks != 0) ib_mark(bin, stride, addend.marks);
#else
  if (x != 0) IB_FETCH_ADD_64(bin, (i64)x);
#endif
}

#if IB_PRIVATE_BINS
// What a word cannot hold goes on to the next.
IB_FN void ib_add_to_word(IB_LOCAL i32* bin, i32 stride, i32 word, i64 amount) {
  for (; amount != 0 && word < IB_WORDS; ++word) {
    const u64 sum = (u64)amount + (u64)(i64)IB_FETCH_ADD_32(bin + word * stride, (i32)amount);
    amount = (i64)(sum - (u64)(i64)(i32)sum) >> 32;
  }
}

IB_FN void ib_add_to_private_bin(IB_LOCAL i32* bin, i32 stride, IB_INPUT x) {
#if IB_EXACT
  const IbAddend addend = ib_addend(x);
  ib_add_to_word(bin, stride, addend.limb, addend.low);
  ib_add_to_word(bin, stride, addend.limb + 1, addend.high);
  if (addend.marks != 0) IB_FETCH_OR_32(bin + IB_MARK_LIMB * stride, addend.marks);
#else
  ib_add_to_word(bin, stride, 0, (i64)x);
#endif
}

IB_FN void ib_publish_word(IB_GLOBAL i64* bin, i64 stride, i32 word, i32 value) {
#if IB_EXACT
  if (word == IB_MARK_LIMB) {
    ib_mark(bin, stride, value);
  } else {
    ib_add_to_limb(bin, stride, word, value);
  }
#else
  IB_FETCH_ADD_64(bin, (i64)((u64)(i64)value << (32 * word)));
#endif
}
#endif

IB_KERNEL ib_main(IB_INPUTS IB_GLOBAL const IB_KEY* IB_RESTRICT edges, IB_GLOBAL i64* limbs, IB_GLOBAL i64* fault,
                  IB_GLOBAL i32* quick_scale, const IbArgs args) {
  IB_BEGIN();
  IB_GLOBAL i64* window = limbs + ib_limb_index(args, IB_GROUP_X % args.lanes, 0, 0);
  const i64 stride = ib_limb_index(args, 0, 0, 1);
#if IB_PRIVATE_BINS
  IB_SHARED i32 words[IB_PRIVATE_BINS * IB_WORDS];
  const i32 width = (i32)args.width;
  for (i32 at = IB_THREAD; at < width * IB_WORDS; at += IB_GROUP) words[at] = 0;
  IB_BARRIER();
#elif IB_HAS_QUICK_LIMB
  IB_SHARED i32 scales[IB_SAMPLES];
  const IbQuickRange quick = ib_choose_quick_range(IB_PASS_INPUTS args, scales);
  if (IB_GROUP_X == 0 && IB_THREAD == 0) *quick_scale = quick.scale;
#else
  const IbQuickRange quick = {0, 0};
#endif

  IB_NO_UNROLL
  for (i64 first = IB_GROUP_X * (IB_GROUP * IB_DEPTH) + IB_THREAD; first < args.items;
       first += IB_GROUPS_X * (IB_GROUP * IB_DEPTH)) {
    // Past the end, the first element is loaded again and left out below.
    IbLoaded loaded[IB_DEPTH];
    IB_UNROLL
    for (i32 k = 0; k < IB_DEPTH; ++k) {
      const i64 item = first + k * IB_GROUP;
      loaded[k] = ib_load(IB_PASS_INPUTS args, ib_locate_item(args, item < args.items ? item : first));
    }
    IB_UNROLL
    for (i32 k = 0; k < IB_DEPTH; ++k) {
      const IbValues values = ib_compute(args, loaded[k], 0);
#if IB_EDGES
      const i64 bin = IB_OF(ib_find_bin_, IB_KEY)(edges, args.count, values.IB_LAST) - args.steps;
#else
      if ((u64)values.IB_LAST >= (u64)args.count) *fault = args.serial;
      const i64 bin = (i64)((u64)values.IB_LAST - (u64)args.steps);
#endif
      if (first + k * IB_GROUP < args.items && (u64)bin < (u64)args.width) {
#if IB_PRIVATE_BINS
        ib_add_to_private_bin(words + (i32)bin, width, values.IB_FIRST);
#elif IB_FLOAT_BINS
        if (ib_add_to_floats((IB_GLOBAL f64*)limbs + 2 * bin, values.IB_FIRST) == 0) *fault = args.serial;
#else
        ib_add_to_bin(window + bin, stride, quick, values.IB_FIRST);
#endif
      }
    }
  }

#if IB_PRIVATE_BINS
  IB_BARRIER();
  for (i32 at = IB_THREAD; at < width * IB_WORDS; at += IB_GROUP) {
    if (words[at] != 0) ib_publish_word(window + at % width, stride, at / width, words[at]);
  }
#endif
}
