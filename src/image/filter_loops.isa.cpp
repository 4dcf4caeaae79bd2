#include "image/filter_loops.hpp"
#include "image/byte_loops.hpp"

namespace isobit::cpu::IB_ISA {

// clang-format off
#include "image/kernels/arguments.h"
#include "image/kernels/pixels.h"
// clang-format on

namespace {

constexpr int lanes = IB_VECTOR_BYTES / 4;

template <class T, auto Sample>
struct Samples {
  [[gnu::always_inline]] static Vector_f32 load(const T* values) {
    Vector_f32 vector;
    if constexpr (sizeof(T) == sizeof(f32)) {
      __builtin_memcpy(&vector, values, sizeof vector);
    } else {
      // GCC widens lane by lane unless it is told the instruction.
#if defined(__AVX512F__)
      const __m512i wide =
          sizeof(T) == 1
              ? _mm512_maskz_cvtepu8_epi32(0xffff, _mm_loadu_si128(reinterpret_cast<const __m128i*>(values)))
              : _mm512_maskz_cvtepu16_epi32(0xffff, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(values)));
      vector = _mm512_maskz_cvtepi32_ps(0xffff, wide);
#elif defined(__AVX2__)
      const auto* packed = reinterpret_cast<const __m128i*>(values);
      vector = _mm256_cvtepi32_ps(sizeof(T) == 1 ? _mm256_cvtepu8_epi32(_mm_loadl_epi64(packed))
                                                 : _mm256_cvtepu16_epi32(_mm_loadu_si128(packed)));
#else
      for (int lane = 0; lane < lanes; ++lane) vector[lane] = values[lane];
#endif
    }
    return vector;
  }

  /// Keeps the totals of `Rows` by `Vectors` vectors in registers through all the terms.
  template <int Rows, int Vectors>
  static void add_block(f32* totals, i64 apart, i64 at, bool resume, const WeightedRow* terms, i64 term_count,
                        f32 fill) {
    Vector_f32 sums[Rows * Vectors];
    const auto place = [&](int k) { return totals + k / Vectors * apart + at + k % Vectors * lanes; };
    IB_UNROLL
    for (int k = 0; k < Rows * Vectors; ++k) sums[k] = resume ? load_vector<Vector_f32>(place(k)) : Vector_f32{};
    for (i64 k = 0; k < term_count + Rows - 1; ++k) {
      const auto add = [&](const auto& value_of) __attribute__((always_inline)) {
        IB_UNROLL
        for (int r = 0; r < Rows; ++r) {
          if (Rows > 1 && static_cast<u64>(k - r) >= static_cast<u64>(term_count)) continue;
          const auto weight = splat<Vector_f32>(terms[k - r].weight);
          IB_UNROLL
          for (int v = 0; v < Vectors; ++v)
            sums[r * Vectors + v] = vector_fma(weight, value_of(v), sums[r * Vectors + v]);
        }
      };
      if (const T* row = static_cast<const T*>(terms[k].row)) {
        Vector_f32 values[Vectors];
        IB_UNROLL
        for (int v = 0; v < Vectors; ++v) values[v] = load(row + at + v * lanes);
        add([&](int v) { return values[v]; });
      } else {
        add([&](int /*v*/) { return splat<Vector_f32>(fill); });
      }
    }
    IB_UNROLL
    for (int k = 0; k < Rows * Vectors; ++k) store_vector(place(k), sums[k]);
  }

  template <int Rows, int Vectors>
  static void add_rows(f32* totals, i64 apart, i64 count, bool resume, const WeightedRow* terms, i64 term_count,
                       f32 fill) {
    i64 at = 0;
    for (; at + Vectors * lanes <= count; at += Vectors * lanes) {
      add_block<Rows, Vectors>(totals, apart, at, resume, terms, term_count, fill);
    }
    for (; at + lanes <= count; at += lanes) add_block<Rows, 1>(totals, apart, at, resume, terms, term_count, fill);
    for (; at < count; ++at) {
      for (int r = 0; r < Rows; ++r) {
        f32 total = resume ? totals[r * apart + at] : 0;
        for (i64 k = 0; k < term_count; ++k) {
          const T* row = static_cast<const T*>(terms[k + r].row);
          total = ib_fma_f32(terms[k].weight, row != nullptr ? static_cast<f32>(row[at]) : fill, total);
        }
        totals[r * apart + at] = total;
      }
    }
  }

  static void extend_row(f32* __restrict line, i64 first, i64 end, const void* memory, i64 width, i64 channels,
                         i64 border, f32 fill) {
    const T* row = static_cast<const T*>(memory);
    while (first < end) {
      const i64 pixels = first < 0 || first >= width ? 1 : (end < width ? end : width) - first;
      if (const i64 x = ib_border_index(first, width, border); x >= 0) {
        for (i64 k = 0; k < pixels * channels; ++k) line[k] = row[x * channels + k];
      } else {
        for (i64 k = 0; k < channels; ++k) line[k] = fill;
      }
      line += pixels * channels;
      first += pixels;
    }
  }

  static void store(void* memory, const f32* __restrict totals, i64 count) {
    T* samples = static_cast<T*>(memory);
    i64 k = 0;
#if defined(__AVX2__)
    if constexpr (sizeof(T) == 1) {
      // A NaN passes the minimum, and then becomes the lowest integer.
      const auto eight = [&](int part) {
        return _mm256_cvtps_epi32(_mm256_min_ps(_mm256_set1_ps(255), _mm256_loadu_ps(totals + k + 8 * part)));
      };
      for (; k + 32 <= count; k += 32) store_clipped(samples + k, eight);
    }
#endif
    for (; k < count; ++k) samples[k] = Sample(totals[k]);
  }
};

/// The channels of a pixel, or four of them.
using Pixel = VectorOf<f32, 16>;

Pixel pixel_fma(f32 weight, Pixel values, Pixel sums) {
#if defined(__FMA__)
  return _mm_fmadd_ps(splat<Pixel>(weight), values, sums);
#else
  return vector_fma(splat<Pixel>(weight), values, sums);
#endif
}

// Lanes beyond a pixel's channels are written too, and then overwritten by the next pixel.
void resample_rows(const RowResampling& given) {
  const RowResampling r = given;
  for (i64 x = 0; x < r.new_width; ++x) {
    for (i64 c = 0; c < r.channels; c += 4) {
      Pixel sums[band_rows]{};
      i64 at = r.firsts[x] * r.channels + c;
      for (i64 k = 0; k < r.taps; ++k, at += r.channels) {
        const f32 weight = r.weights[k * r.new_width + x];
        if (weight == 0) continue;
        IB_UNROLL
        for (int row = 0; row < band_rows; ++row)
          sums[row] = pixel_fma(weight, load_vector<Pixel>(r.lines[row] + at), sums[row]);
      }
      IB_UNROLL
      for (int row = 0; row < band_rows; ++row) store_vector(r.totals[row] + x * r.channels + c, sums[row]);
    }
  }
}

template <class Visitor>
void with_samples(DType type, const Visitor& visitor) {
  if (type == DType::u8) {
    visitor(Samples<u8, ib_sample_u8>());
  } else if (type == DType::u16) {
    visitor(Samples<u16, ib_sample_u16>());
  } else {
    visitor(Samples<f32, ib_sample_f32>());
  }
}

}  // namespace

extern constexpr FilterLoops filter_loops{
    .add_rows =
        [](f32* totals, i64 count, bool resume, DType type, const WeightedRow* terms, i64 term_count, f32 fill) {
          with_samples(type, [&](auto samples) {
            samples.template add_rows<1, 8>(totals, 0, count, resume, terms, term_count, fill);
          });
        },
    .add_band =
        [](f32* totals, i64 apart, i64 count, DType type, const WeightedRow* terms, i64 term_count, f32 fill) {
          with_samples(type, [&](auto samples) {
            samples.template add_rows<band_rows, 3>(totals, apart, count, false, terms, term_count, fill);
          });
        },
    .extend_row =
        [](f32* line, i64 first, i64 end, DType type, const void* row, i64 width, i64 channels, i64 border, f32 fill) {
          with_samples(type,
                       [&](auto samples) { samples.extend_row(line, first, end, row, width, channels, border, fill); });
        },
    .resample_rows = resample_rows,
    .store = [](DType type, void* memory, const f32* totals,
                i64 count) { with_samples(type, [&](auto samples) { samples.store(memory, totals, count); }); },
    .border_index = [](i64 position, i64 length, i64 border) { return ib_border_index(position, length, border); },
};

}  // namespace isobit::cpu::IB_ISA
