#include "table/cpu/strip_loops.hpp"

#include "runtime/cpu/vectors.hpp"

namespace isobit::cpu::IB_ISA {
namespace {

#if defined(__AVX512F__)
/// Eight symbols fill `width` bytes, so one shuffle serves every eight. Returns how many it has read.
int unpack_vectors(u64* codes, const unsigned char* bytes, int width, u64 highest, u64 base, int rows, u64& most) {
  // A lane takes four words of 16 bits, in the first of which its symbol starts.
  if (width > 64 - 15) return 0;
  const Vector_u64 starts = Vector_u64{0, 1, 2, 3, 4, 5, 6, 7} * static_cast<u64>(width);
  const auto words = __m512i(starts / 16 * 0x0001000100010001 + 0x0003000200010000);
  const u64 present = (u64{1} << width) - 1;
  Vector_u64 peaks{};
  int row = 0;
  for (; row + 8 <= rows; row += 8, bytes += width) {
    const auto windows = Vector_u64(_mm512_permutexvar_epi16(words, _mm512_maskz_loadu_epi8(present, bytes)));
    const Vector_u64 symbols = windows >> starts % 16 & present;
    peaks = symbols > peaks ? symbols : peaks;
    store_vector(codes + row, (symbols > highest ? highest : symbols) + base);
  }
  for (int lane = 0; lane < 8; ++lane) most = peaks[lane] > most ? peaks[lane] : most;
  return row;
}
#endif

bool unpack(u64* codes, const unsigned char* bytes, int width, u64 highest, u64 base, int rows) {
  u64 most = 0;
  int row = 0;
#if defined(__AVX512F__)
  row = unpack_vectors(codes, bytes, width, highest, base, rows, most);
#endif
  const u64 mask = width < 64 ? (u64{1} << width) - 1 : ~u64{0};
  for (u64 bit = static_cast<u64>(row) * width; row < rows; ++row, bit += width) {
    u64 symbol = load_vector<u64>(bytes + bit / 8) >> bit % 8;
    if (width > 64 - 7) symbol |= u64{bytes[bit / 8 + 8]} << 1 << (63 - bit % 8);
    symbol &= mask;
    most = symbol > most ? symbol : most;
    codes[row] = base + (symbol > highest ? highest : symbol);
  }
  return most <= highest;
}

void test_range(u8* __restrict marks, const u64* codes, u64 low, u64 high, int rows) {
  int row = 0;
#if defined(__AVX512F__)
  for (; row + 16 <= rows && low <= high; row += 16) {
    const auto inside = [&](int at) {
      return _mm512_cmple_epu64_mask(__m512i(load_vector<Vector_u64>(codes + at) - low),
                                     __m512i(Vector_u64{} + (high - low)));
    };
    store_vector(marks + row, _mm_maskz_set1_epi8(_mm512_kunpackb(inside(row + 8), inside(row)), 1));
  }
#endif
  for (; row < rows; ++row) marks[row] = static_cast<u8>((codes[row] >= low) & (codes[row] <= high));
}

int count_marks(const u8* marks, int rows) {
  u16 count = 0;
  for (int row = 0; row < rows; ++row) count += marks[row];
  return count;
}

template <class T>
void keep_marked(T* kept, const T* values, const u8* marks, int rows) {
  int row = 0;
#if defined(__AVX512F__)
  for (; row + 8 <= rows; row += 8) {
    const auto chosen = static_cast<__mmask8>(_pext_u64(load_vector<u64>(marks + row), 0x0101010101010101));
    if constexpr (sizeof(T) == 1) {
      store_vector(kept, _pext_u64(load_vector<u64>(values + row), load_vector<u64>(marks + row) * 0xff));
    } else {
      store_vector(kept, _mm512_maskz_compress_epi64(chosen, load_vector<__m512i>(values + row)));
    }
    kept += __builtin_popcount(chosen);
  }
#endif
  for (; row < rows; ++row) {
    *kept = values[row];
    kept += marks[row];
  }
}

template <int Slots>
void add_to_slots(u64* totals, const u64* slots, const u64* codes, int rows) {
  constexpr int lanes = lanes_of<u64>;
  Vector_u64 sums[Slots]{};
  int row = 0;
  // Narrow vectors are slower than additions in memory.
  for (; row + lanes <= rows && Slots <= lanes; row += lanes) {
    const auto own = load_vector<Vector_u64>(slots + row);
    const Vector_u64 amounts = codes != nullptr ? load_vector<Vector_u64>(codes + row) : Vector_u64{} + 1;
    IB_UNROLL
    for (u64 slot = 0; slot < Slots; ++slot) sums[slot] = own == slot ? sums[slot] + amounts : sums[slot];
  }
  for (int slot = 0; slot < Slots; ++slot) {
    for (int lane = 0; lane < lanes; ++lane) totals[slot] += sums[slot][lane];
  }
  for (; row < rows; ++row) totals[slots[row]] += codes != nullptr ? codes[row] : 1;
}

void add_to_few(u64* totals, int slot_count, const u64* slots, const u64* codes, int rows) {
  const auto add = slot_count == 1 ? add_to_slots<1> : slot_count <= 4 ? add_to_slots<4> : add_to_slots<few_slots>;
  add(totals, slots, codes, rows);
}

void add_digits(u64* __restrict keys, const u64* codes, const u8* nulls, u64 offset, u64 weight, int rows) {
  for (int row = 0; row < rows; ++row) keys[row] += (codes[row] + offset) * weight & (u64{nulls[row]} - 1);
}

}  // namespace

constinit const StripLoops strip_loops{unpack,          test_range, count_marks, keep_marked<u64>,
                                       keep_marked<u8>, add_to_few, add_digits};

}  // namespace isobit::cpu::IB_ISA
