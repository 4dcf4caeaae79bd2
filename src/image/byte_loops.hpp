#pragma once

#include "runtime/cpu/vectors.hpp"

// Loops over bytes for which compilers do not find the saturating packs and the short shuffles of AVX2. Each ends in
// the plain loop, which does everything on other processors.

namespace isobit::cpu::IB_ISA {

#if defined(__AVX2__)
/// Stores 32 integers, which `eight(0)` to `eight(3)` give, clipped to bytes.
template <class Eight>
[[gnu::always_inline]] inline void store_clipped(u8* bytes, const Eight& eight) {
  const __m256i mixed =
      _mm256_packus_epi16(_mm256_packs_epi32(eight(0), eight(1)), _mm256_packs_epi32(eight(2), eight(3)));
  store_vector(bytes, _mm256_permutevar8x32_epi32(mixed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

/// Three vectors of 16 bytes, whose byte k is byte `source(k)` of three others.
template <class Source>
[[gnu::always_inline]] inline void shuffle_three(u8* const (&to)[3], const u8* const (&from)[3], Source /*source*/) {
  struct Picks {
    signed char of[3][3][16];
  };
  static constexpr Picks picks = [] {
    Picks all{};
    for (int k = 0; k < 48; ++k) {
      const int source = Source()(k);
      for (int v = 0; v < 3; ++v)
        all.of[k / 16][v][k % 16] = static_cast<signed char>(source / 16 == v ? source % 16 : -1);
    }
    return all;
  }();
  const __m128i given[3]{load_vector<__m128i>(from[0]), load_vector<__m128i>(from[1]), load_vector<__m128i>(from[2])};
  IB_UNROLL
  for (int k = 0; k < 3; ++k) {
    const auto part = [&](int v) { return _mm_shuffle_epi8(given[v], load_vector<__m128i>(picks.of[k][v])); };
    store_vector(to[k], part(0) | part(1) | part(2));
  }
}
#endif

inline void interleave(u8* __restrict pixels, const u8* red, const u8* green, const u8* blue, i64 count) {
  i64 k = 0;
#if defined(__AVX2__)
  for (; k + 16 <= count; k += 16) {
    u8* at = pixels + 3 * k;
    shuffle_three({at, at + 16, at + 32}, {red + k, green + k, blue + k}, [](int to) { return to % 3 * 16 + to / 3; });
  }
#endif
  for (; k < count; ++k) {
    pixels[3 * k] = red[k];
    pixels[3 * k + 1] = green[k];
    pixels[3 * k + 2] = blue[k];
  }
}

/// Pixels of under three channels are grey.
template <int Channels>
void deinterleave(u8* red, u8* green, u8* blue, const u8* __restrict pixels, i64 count) {
  i64 k = 0;
#if defined(__AVX2__)
  for (; Channels == 3 && k + 16 <= count; k += 16) {
    const u8* at = pixels + 3 * k;
    shuffle_three({red + k, green + k, blue + k}, {at, at + 16, at + 32}, [](int to) { return to % 16 * 3 + to / 16; });
  }
#endif
  constexpr int next = Channels < 3 ? 0 : 1;
  for (; k < count; ++k) {
    red[k] = pixels[Channels * k];
    green[k] = pixels[Channels * k + next];
    blue[k] = pixels[Channels * k + 2 * next];
  }
}

}  // namespace isobit::cpu::IB_ISA
