// out[sample, plane, place, inner] is a chain of fma over the taps: in[sample, plane, index, inner] times a weight.
// Both tables are (taps, samples, places). An item takes one place in IB_PLANES planes, which share its taps.
// Needs: dialect/elements.h

#ifndef IB_T
#define IB_PLANES 8
typedef struct {
  i64 offset;
  i64 samples;
  i64 planes;
  i64 length;
  i64 places;
  i64 width;
  i64 taps;
} IbWeighArgs;
#else
// A tap with a negative index is left out.
IB_FN void IB(ib_weigh_taps_)(i64 item, IB_GLOBAL IB_T* out, IB_GLOBAL const IB_T* in, IB_GLOBAL const i64* indices,
                              IB_GLOBAL const IB_T* weights, IbWeighArgs args) {
  const i64 groups = (args.planes + IB_PLANES - 1) / IB_PLANES;
  const i64 row = ib_quotient(item, args.width);
  const i64 inner = item - row * args.width;
  const i64 slab = ib_quotient(row, args.places);
  const i64 place = row - slab * args.places;
  const i64 sample = ib_quotient(slab, groups);
  const i64 plane = (slab - sample * groups) * IB_PLANES;
  const i64 first = sample * args.planes + plane;
  in += args.offset + first * args.length * args.width + inner;

  // Planes beyond the last repeat the first, so that the loop over taps need not ask.
  IB_GLOBAL const IB_T* planes[IB_PLANES];
  IB_UNROLL
  for (i32 k = 0; k < IB_PLANES; ++k) planes[k] = in + (plane + k < args.planes ? k * args.length * args.width : 0);

  IB_T totals[IB_PLANES] = {0};
  for (i64 tap = 0; tap < args.taps; ++tap) {
    const i64 entry = (tap * args.samples + sample) * args.places + place;
    const i64 at = indices[entry] * args.width;
    const IB_T weight = weights[entry];
    if (at < 0) continue;
    IB_UNROLL
    for (i32 k = 0; k < IB_PLANES; ++k) totals[k] = IB(ib_fma_)(planes[k][at], weight, totals[k]);
  }
  IB_UNROLL
  for (i32 k = 0; k < IB_PLANES; ++k) {
    if (plane + k < args.planes)
      out[((first + k) * args.places + place) * args.width + inner] = IB(ib_canonical_)(totals[k]);
  }
}
#endif
