// The items of colour conversion as a processor does them: a run goes through each step as one vectorised loop.

#include "image/byte_loops.hpp"
#include "runtime/cpu/item_loops.hpp"

namespace isobit::cpu::IB_ISA {

// clang-format off
#include "image/kernels/yuv_arguments.h"
#include "image/kernels/yuv.h"
// clang-format on

namespace {

/// The pixels of a run of chroma samples, and room for margins that keeps the planes aligned.
constexpr i32 most_pixels = 2 * IB_YUV_LONGEST_RUN + 16;
/// Three planes of whole numbers.
using Terms = f32[3][most_pixels];

constexpr i32 least_of(i32 a, i32 b) { return a < b ? a : b; }

/// `ib_yuv_sample` of each. A quotient that is not clipped has terms below 512, so f32 errs by under 2^-13, and only
/// those that come so near a whole number need the integers.
void apply_formula(u8* __restrict out, const Terms& terms, i32 count, const IbYuvFormula& formula) {
  constexpr int fraction_bits = 13;
  constexpr i32 block = 32;
  const f64 scale = static_cast<f64>(formula.scale.multiplier) *
                    ib_from_bits_f64(static_cast<u64>(1023 + fraction_bits - 64 - formula.scale.shift) << 52);
  const auto scaled = [&](i64 weight) { return static_cast<f32>(static_cast<f64>(weight) * scale); };
  const f32 first_weight = scaled(formula.red);
  const f32 second_weight = scaled(formula.green);
  const f32 third_weight = scaled(formula.blue);
  // With the 1, an error of either sign leaves a fraction below 2.
  const f32 addend = scaled(formula.scale.addend) + 1;
  const f32* first = terms[0];
  const f32* second = terms[1];
  const f32* third = terms[2];
  constexpr i32 fraction_mask = (1 << fraction_bits) - 1;
  const auto redo = [&](i32 from, i32 end) {
    for (i32 k = from; k < end; ++k) {
      out[k] =
          ib_yuv_sample(static_cast<i32>(first[k]), static_cast<i32>(second[k]), static_cast<i32>(third[k]), formula);
    }
  };
  i32 from = 0;
#if defined(__AVX2__)
  for (; from + block <= count; from += block) {
    __m256i nearest = _mm256_set1_epi32(fraction_mask);
    store_clipped(out + from, [&](int part) {
      const auto add = [&](__m256 sum, f32 weight, const f32* plane) {
        return _mm256_fmadd_ps(_mm256_set1_ps(weight), _mm256_loadu_ps(plane + from + 8 * part), sum);
      };
      const __m256 sum =
          add(add(add(_mm256_set1_ps(addend), first_weight, first), second_weight, second), third_weight, third);
      const __m256i fixed = _mm256_cvttps_epi32(sum);
      nearest = _mm256_min_epi32(nearest, fixed & _mm256_set1_epi32(fraction_mask));
      return _mm256_srai_epi32(fixed, fraction_bits);
    });
    if (_mm256_movemask_epi8(_mm256_cmpgt_epi32(_mm256_set1_epi32(2), nearest)) != 0) redo(from, from + block);
  }
#endif
  for (; from < count; from += block) {
    const i32 end = least_of(from + block, count);
    i32 nearest = fraction_mask;
    for (i32 k = from; k < end; ++k) {
      const auto fixed =
          static_cast<i32>(addend + first_weight * first[k] + second_weight * second[k] + third_weight * third[k]);
      nearest = least_of(nearest, fixed & fraction_mask);
      out[k] = static_cast<u8>(least_of(fixed < 0 ? 0 : fixed >> fraction_bits, 255));
    }
    if (nearest < 2) redo(from, end);
  }
}

/// Calls `loop` with a step from 1 to `Most` that the compiler knows.
template <i32 Most, class Loop>
void with_step(i64 step, const Loop& loop) {
  if constexpr (Most > 1) {
    if (step < Most) return with_step<Most - 1>(step, loop);
  }
  loop(std::integral_constant<i32, Most>());
}

/// Fills `count` places, and one on either side, from those of a row that start at `first`. `load(to, from, length)`
/// is asked only for what the row has, and its ends are repeated.
template <class Load>
void load_with_margins(i32 first, i32 count, i32 row_length, const Load& load) {
  load(0, ib_yuv_clamp(first - 1, row_length), 1);
  const i32 inside = least_of(count, row_length - first);
  load(1, first, inside);
  for (i32 k = inside; k <= count; ++k) load(1 + k, ib_yuv_clamp(first + k, row_length), 1);
}

/// The chroma at each pixel of the run, in sixteenths, less 128.
void interpolate_chroma(f32* __restrict out, const u8* plane, const IbYuvRun& run, const IbYuvFrames& frames) {
  const IbChromaRows rows = ib_chroma_rows(run.y, frames);
  const auto lower_share = static_cast<i16>(rows.lower_share);
  const auto halved = static_cast<i32>(frames.halved_x);
  const i32 count = (run.end - run.first + halved) >> halved;
  f32 mixed[IB_YUV_LONGEST_RUN + 2];
  with_step<2>(frames.chroma_step, [&](auto step) {
    load_with_margins(
        run.first >> halved, count, static_cast<i32>(frames.chroma_width), [&](i32 to, i32 from, i32 length) {
          const u8* upper = plane + rows.upper + from * step;
          const u8* lower = plane + rows.lower + from * step;
          for (i64 k = 0; k < length; ++k) {
            mixed[to + k] =
                static_cast<i16>((4 - lower_share) * upper[k * step] + lower_share * lower[k * step] - 4 * 128);
          }
        });
  });
  if (halved == 0) {
    for (i32 k = 0; k < count; ++k) out[k] = 4 * mixed[k + 1];
    return;
  }
  const auto between = static_cast<f32>(frames.between_x);
  for (i64 k = 0; k < count; ++k) {
    out[2 * k] = between * mixed[k] + (4 - between) * mixed[k + 1];
    out[2 * k + 1] = (2 + between) * mixed[k + 1] + (2 - between) * mixed[k + 2];
  }
}

void ib_yuv_to_rgb_u8(i64 item, u8* rgb, const u8* yuv, IbToRgbArgs args) {
  const IbYuvFrames& frames = args.frames;
  const IbYuvRun run = ib_yuv_run(item, frames, frames.height, frames.width);
  const i32 count = run.end - run.first;
  const u8* start = yuv + frames.offset + run.frame * frames.frame_bytes;
  const u8* luma = start + run.y * frames.width + run.first;
  alignas(64) Terms terms;
  for (i32 k = 0; k < count; ++k) terms[0][k] = luma[k];
  interpolate_chroma(terms[1], start + frames.cb, run, frames);
  interpolate_chroma(terms[2], start + frames.cr, run, frames);
  u8 planes[3][IB_YUV_LONGEST_RUN];
  apply_formula(planes[0], terms, count, {args.luma, 0, args.cr_in_red, args.scale});
  apply_formula(planes[1], terms, count, {args.luma, args.cb_in_green, args.cr_in_green, args.scale});
  apply_formula(planes[2], terms, count, {args.luma, args.cb_in_blue, 0, args.scale});
  interleave(rgb + (run.row * frames.width + run.first) * 3, planes[0], planes[1], planes[2], count);
}

/// Red, green and blue of the pixels from `first` on, with margins.
void load_pixels(u8 (&planes)[3][most_pixels], const u8* row, i32 first, i32 count, const IbToYuvArgs& args) {
  with_step<4>(args.pixel_step, [&](auto step) {
    load_with_margins(first, count, static_cast<i32>(args.frames.width), [&](i32 to, i32 from, i32 length) {
      deinterleave<decltype(step)::value>(planes[0] + to, planes[1] + to, planes[2] + to, row + i64{from} * step,
                                          length);
    });
  });
}

/// From columns that are mixed down the rows already, and have margins.
void mix_across(f32* __restrict out, const u16* columns, i32 count, const IbYuvFrames& frames) {
  const auto share = [&](i32 tap) { return static_cast<u16>(ib_yuv_share(tap, frames.halved_x, frames.between_x)); };
  const u16 left = share(-1);
  const u16 middle = share(0);
  const u16 right = share(1);
  with_step<2>(1 + frames.halved_x, [&](auto step) {
    for (i64 k = 0; k < count; ++k) {
      const u16* at = columns + k * step;
      out[k] = static_cast<u16>(left * at[0] + middle * at[1] + right * at[2]);
    }
  });
}

void ib_rgb_to_yuv_u8(i64 item, u8* yuv, const u8* rgb, IbToYuvArgs args) {
  const IbYuvFrames& frames = args.frames;
  const IbYuvRun run = ib_yuv_run(item, frames, frames.chroma_height, frames.chroma_width);
  const i32 count = run.end - run.first;
  const i32 left = run.first << frames.halved_x;
  const i32 pixels = count << frames.halved_x;
  const i64 row_bytes = frames.width * args.pixel_step;
  const u8* picture = rgb + frames.offset + run.frame * frames.height * row_bytes;
  u8* out = yuv + run.frame * frames.frame_bytes;

  alignas(64) Terms terms;
  u16 columns[3][most_pixels];
  for (u16* column : columns) __builtin_memset(column, 0, (pixels + 2) * sizeof(u16));
  for (i32 down = -1; down <= 1; ++down) {
    const auto share = static_cast<u16>(ib_yuv_share(down, frames.halved_y, frames.between_y));
    if (share == 0) continue;
    const i32 y = (run.y << frames.halved_y) + down;
    u8 planes[3][most_pixels];
    load_pixels(planes, picture + ib_yuv_clamp(y, static_cast<i32>(frames.height)) * row_bytes, left, pixels, args);
    for (i32 c = 0; c < 3; ++c) {
      for (i32 k = 0; k < pixels + 2; ++k) columns[c][k] += static_cast<u16>(share * planes[c][k]);
    }
    if (down < 0 || y >= frames.height) continue;
    for (i32 c = 0; c < 3; ++c) {
      for (i32 k = 0; k < pixels; ++k) terms[c][k] = planes[c][k + 1];
    }
    apply_formula(out + y * frames.width + left, terms, least_of(pixels, static_cast<i32>(frames.width) - left),
                  args.luma);
  }
  if (frames.cb == 0) return;

  for (i32 c = 0; c < 3; ++c) mix_across(terms[c], columns[c], count, frames);
  const auto store = [&](i64 plane, const IbYuvFormula& formula) {
    u8 samples[IB_YUV_LONGEST_RUN];
    apply_formula(samples, terms, count, formula);
    u8* to = out + plane + (run.y * frames.chroma_width + run.first) * frames.chroma_step;
    with_step<2>(frames.chroma_step, [&](auto step) {
      for (i64 k = 0; k < count; ++k) to[k * step] = samples[k];
    });
  };
  store(frames.cb, args.cb);
  store(frames.cr, args.cr);
}

}  // namespace

IB_ITEM_LOOPS(yuv_to_rgb, bytes);
IB_ITEM_LOOPS(rgb_to_yuv, bytes);

}  // namespace isobit::cpu::IB_ISA
