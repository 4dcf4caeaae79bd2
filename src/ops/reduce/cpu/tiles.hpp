#pragma once

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include <type_traits>
#include <utility>

#include "ops/reduce/cpu/shortcut_loops.hpp"
#include "runtime/cpu/vectors.hpp"

// What the loops over tiles and runs share.

namespace isobit::cpu::IB_ISA {

constexpr int line_bytes = 64;

/// Stands in for the rows that a tile lacks.
alignas(64) constexpr u64 zeros[block_size]{};

/// A bit for each byte of a comparison's result.
template <class Mask>
IB_FN u64 byte_flags(Mask mask) {
#if defined(__AVX512F__)
  return _mm512_movepi8_mask(__m512i(mask));
#elif defined(__AVX2__)
  return static_cast<u32>(_mm256_movemask_epi8(__m256i(mask)));
#elif defined(__x86_64__)
  return static_cast<u32>(_mm_movemask_epi8(__m128i(mask)));
#else
  const auto gathered = (Vector_u64(mask) & 0x0101010101010101U) * 0x0102040810204080U >> 56;
  return gathered[0] | gathered[1] << 8;
#endif
}

template <class T>
IB_FN T* field_of(Lanes& state, int field) {
  return reinterpret_cast<T*>(state.field[field]);
}

template <class R>
using FieldOf = std::remove_extent_t<decltype(R::IbState::field)>;

template <class R>
IB_FN typename R::IbState load_state(const Lanes& lanes, int lane) {
  typename R::IbState state;
  IB_UNROLL
  for (int k = 0; k < R::IB_FIELDS; ++k) state.field[k] = reinterpret_cast<const FieldOf<R>*>(lanes.field[k])[lane];
  return state;
}

template <class R>
IB_FN void store_state(Lanes& lanes, int lane, const typename R::IbState& state) {
  IB_UNROLL
  for (int k = 0; k < R::IB_FIELDS; ++k) field_of<FieldOf<R>>(lanes, k)[lane] = state.field[k];
}

/// Into the second level, since rows whose pitch is a power of two would evict each other from the first.
IB_FN void prefetch_row(const Tile& tile, int row, std::size_t byte) {
  __builtin_prefetch(tile.upcoming + row * tile.upcoming_pitch + byte, 0, 2);
}

template <int Bytes>
IB_FN void prefetch_lines(const std::byte* from) {
  IB_UNROLL
  for (int byte = 0; byte < Bytes; byte += line_bytes) __builtin_prefetch(from + byte);
}

}  // namespace isobit::cpu::IB_ISA
