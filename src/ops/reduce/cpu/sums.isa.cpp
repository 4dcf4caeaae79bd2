// Sums of tiles and runs. Floats whose exponents lie close together add up without any rounding, in one f64 or in two,
// and finding their exponents takes far less than finding each addition's error.

#include "ops/reduce/cpu/reducers.hpp"
#include "ops/reduce/cpu/tiles.hpp"

namespace isobit::cpu::IB_ISA {
namespace {

template <class T>
IB_FN const T* row_or_zeros(const Tile& tile, int row) {
  return static_cast<const T*>(row < tile.rows ? tile.row[row] : zeros);
}

IB_FN int bits_to_count(int count) { return count <= 1 ? 0 : 64 - ib_leading_zeros(count - 1); }

/// Fewer values than a vector holds, and zeros after them.
template <class T>
IB_FN VectorOf<T> load_few(const T* x, int count) {
#if defined(__AVX512F__)
  return VectorOf<T>(_mm512_maskz_loadu_epi32(static_cast<__mmask16>((1U << count * sizeof(T) / 4) - 1), x));
#else
  T padded[lanes_of<T>]{};
  for (int k = 0; k < lanes_of<T>; ++k) {
    if (k < count) padded[k] = x[k];
  }
  return load_vector<VectorOf<T> >(padded);
#endif
}

/// Calls `visit` with each vector of a run and its place in a group of `Group`. Zeros fill the last one.
template <int Group, class T, class Visit>
IB_FN void for_each_vector(const T* x, int count, const std::byte* upcoming, const Visit& visit) {
  using Vector = VectorOf<T>;
  constexpr int length = lanes_of<T>;
  int at = 0;
  for (; at + Group * length <= count; at += Group * length) {
    prefetch_lines<Group * sizeof(Vector)>(upcoming + at * sizeof(T));
    IB_UNROLL
    for (int k = 0; k < Group; ++k) visit(load_vector<Vector>(x + at + k * length), k);
  }
  for (; at + length <= count; at += length) visit(load_vector<Vector>(x + at), 0);
  if (at == count) return;
  Vector last;
  if (count < length) {
    last = load_few(x, count);
  } else {
    static constexpr u64 ones = ~u64{0};
    static constexpr u64 edge[16]{0, 0, 0, 0, 0, 0, 0, 0, ones, ones, ones, ones, ones, ones, ones, ones};
    const auto unseen = load_vector<Vector_u64>(reinterpret_cast<const T*>(edge + 8) - (length - (count - at)));
    last = Vector(load_vector<Vector_u64>(x + count - length) & unseen);
  }
  visit(last, Group - 1);
}

/// Finite values lie below 2^top, and are multiples of 2^unit.
struct Exponents {
  int top;
  int unit;

  /// Whether every sum of 2^count_bits of them is an f64.
  [[nodiscard]] bool fit_one(int count_bits) const { return top + count_bits - unit <= 53; }
  /// Whether what `anchor` leaves of them adds up exactly too, and nothing overflows.
  [[nodiscard]] bool fit_two(int count_bits) const {
    return top + 2 * count_bits - unit <= 105 && top + count_bits < 1022;
  }
  /// A total that starts here keeps its exponent, so it takes the leading part of each value without error.
  [[nodiscard]] f64 anchor(int count_bits) const { return 1.5 * ib_power_of_two_f64(top + count_bits + 1); }
};

template <class T>
class ExponentFinder {
 public:
  /// Without its sign, a value that is not finite wraps to the bottom of one scale, and zero to the top of the other.
  void see(VectorOf<T> values) {
    const auto magnitudes = Bits(values) + Bits(values);
    highest_ = higher(highest_, Vector_u32(magnitudes + (Word{1} << precision)));
    lowest_ = lower(lowest_, Vector_u32(magnitudes - 1));
  }

  [[nodiscard]] Exponents found() const {
    constexpr int words = sizeof(T) / 4;
    const auto field = [](VectorOf<u32, 8> pair, const auto& choose) {
      return static_cast<int>((words == 2 ? pair[1] : choose(pair[0], pair[1])) >> (precision % 32));
    };
    const int above_highest = field(fold_halves<u32, 2>(highest_, higher), higher);
    const int lowest = field(fold_halves<u32, 2>(lowest_, lower), lower);
    return {.top = above_highest + lowest_exponent + precision - 2, .unit = lowest + lowest_exponent - 1};
  }

 private:
  using Word = std::conditional_t<sizeof(T) == 4, u32, u64>;
  using Bits = VectorOf<Word>;
  static constexpr int precision = sizeof(T) == 4 ? IB_PRECISION_f32 : IB_PRECISION_f64;
  static constexpr int lowest_exponent = sizeof(T) == 4 ? IB_LOWEST_EXPONENT_f32 : IB_LOWEST_EXPONENT_f64;
  static constexpr auto higher = [](auto a, auto b) { return a > b ? a : b; };
  static constexpr auto lower = [](auto a, auto b) { return a < b ? a : b; };

  // Of an f64, only the upper word counts.
  Vector_u32 highest_{};
  Vector_u32 lowest_ = ~Vector_u32{};
};

/// Adds `x` to an anchored total, and what that cannot hold to `rest`.
template <class Real>
IB_FN void add_split(Real& total, Real& rest, Real x) {
  const Real before = total;
  total += x;
  rest += x - (total - before);
}

/// The same, with half of the work on the multiply-add units.
IB_FN void add_split(Vector_f64& total, Vector_f64& rest, Vector_f64 x) {
#if defined(__FMA__)
  const Vector_f64 before = total;
  const auto minus_one = splat<Vector_f64>(-1.0);
  total += x;
  rest += vector_fma(vector_fma(before, minus_one, total), minus_one, x);
#else
  add_split<Vector_f64>(total, rest, x);
#endif
}

struct Widened {
  Vector_f64 half[2];
};

IB_FN Widened widen(Vector_f32 x) {
#if defined(__AVX512F__)
  return {{_mm512_maskz_cvtps_pd(0xff, _mm512_extractf32x8_ps(x, 0)),
           _mm512_maskz_cvtps_pd(0xff, _mm512_extractf32x8_ps(x, 1))}};
#elif defined(__AVX2__)
  return {{_mm256_cvtps_pd(_mm256_castps256_ps128(x)), _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1))}};
#else
  return {{Vector_f64{x[0], x[1]}, Vector_f64{x[2], x[3]}}};
#endif
}

template <class R>
struct ExactSums {
  using T = typename R::Input;
  using State = typename R::IbState;
  using Vector = VectorOf<T>;
  static constexpr int length = lanes_of<T>;
  static constexpr bool is_narrow = sizeof(T) == 4;

  /// The state of a sum that is exactly high + low. Nothing has overflowed, so a `high` that is not finite is the
  /// result.
  IB_FN State state_of(f64 high, f64 low) {
    State state = R::ib_start();
    state.field[0] = high;
    if constexpr (!is_narrow) {
      state.field[1] = low;
      state.field[R::IB_SPECIAL_FIELD] = high * 0x1p-64;
    }
    return state;
  }

  IB_FN void add_state(Lanes& lanes, int lane, State part) {
    store_state<R>(lanes, lane, R::ib_merge(load_state<R>(lanes, lane), part));
  }

  /// `sum` adds up groups of `count` values on an anchor, which f32 does not need, and returns their exponents. Those
  /// tell whether its sums were exact. The anchor is guessed from the first values, so one pass usually does.
  template <class Sum>
  IB_FN bool sum_exactly(const T* values, int available, int count, const Sum& sum) {
    const int count_bits = bits_to_count(count);
    if constexpr (is_narrow) {
      return sum(0.0).fit_one(count_bits);
    } else {
      ExponentFinder<T> sample;
      sample.see(available < length ? load_few(values, available) : load_vector<Vector>(values));
      const int guess = sample.found().top + 6;
      Exponents assumed{.top = guess < 1000 ? guess : 1000, .unit = 0};
      for (;;) {
        const Exponents found = sum(assumed.anchor(count_bits));
        assumed.unit = found.unit;
        if (found.top <= assumed.top && assumed.fit_two(count_bits)) return true;
        if (!found.fit_two(count_bits)) return false;
        assumed = found;
      }
    }
  }

  /// Adds up a vector of f64 in `total` and `rest`, or the two halves of one of f32 in `total` alone.
  IB_FN void add_vector(Vector_f64& total, Vector_f64& rest, Vector x) {
    if constexpr (is_narrow) {
      const Widened wide = widen(x);
      total += wide.half[0] + wide.half[1];
    } else {
      add_split(total, rest, x);
    }
  }

  /// For f32 whose exponents are too far apart for one f64.
  static bool add_run_in_two(Lanes& state, int lane, const Run& run, Exponents exponents) {
    const int count_bits = bits_to_count(run.count);
    if (!exponents.fit_two(count_bits)) return false;
    const f64 anchor = exponents.anchor(count_bits);
    Vector_f64 totals[2]{splat<Vector_f64>(anchor), splat<Vector_f64>(anchor)};
    Vector_f64 rests[2]{};
    const auto add = [&](Vector_f32 x, int /*k*/) __attribute__((always_inline)) {
      const Widened wide = widen(x);
      add_split(totals[0], rests[0], wide.half[0]);
      add_split(totals[1], rests[1], wide.half[1]);
    };
    for_each_vector<1>(static_cast<const f32*>(run.values), run.count, run.upcoming, add);
    const f64 high = sum_across((totals[0] - anchor) + (totals[1] - anchor));
    add_state(state, lane, state_of(high, 0));
    if (ib_isfinite_f64(high) != 0) add_state(state, lane, state_of(sum_across(rests[0] + rests[1]), 0));
    return true;
  }

  static bool add_run(Lanes& state, int lane, const Run& run) {
    const auto* values = static_cast<const T*>(run.values);
    State part;
    Exponents exponents{};
    const auto sum = [&](f64 anchor) __attribute__((always_inline)) {
      ExponentFinder<T> finder;
      Vector_f64 totals[2]{splat<Vector_f64>(anchor), splat<Vector_f64>(anchor)};
      Vector_f64 rests[2]{};
      for_each_vector<4>(values, run.count, run.upcoming, [&](Vector x, int k) __attribute__((always_inline)) {
        finder.see(x);
        add_vector(totals[k % 2], rests[k % 2], x);
      });
      part = state_of(sum_across((totals[0] - anchor) + (totals[1] - anchor)), sum_across(rests[0] + rests[1]));
      return exponents = finder.found();
    };
    if (!sum_exactly(values, run.count, run.count, sum))
      return is_narrow && add_run_in_two(state, lane, run, exponents);
    add_state(state, lane, part);
    return true;
  }

  static bool add_pieces(Lanes& state, int first_lane, const Run& given, int count) {
    const Run run = given;
    const auto* values = static_cast<const T*>(run.values);
    const int pieces = run.count / count;
    f64* high = field_of<f64>(state, 0) + first_lane;
    f64* low = field_of<f64>(state, 1) + first_lane;
    const auto sum = [&](f64 anchor) __attribute__((always_inline)) {
      ExponentFinder<T> finder;
      for (int piece = 0, at = 0; piece < pieces; ++piece, at += count) {
        auto total = splat<Vector_f64>(anchor);
        Vector_f64 rest{};
        const auto add = [&](Vector x, int /*k*/) __attribute__((always_inline)) {
          finder.see(x);
          add_vector(total, rest, x);
        };
        for_each_vector<1>(values + at, count, run.upcoming + at * sizeof(T), add);
        high[piece] = sum_across(is_narrow ? total : total - anchor);
        if (!is_narrow) low[piece] = sum_across(rest);
      }
      return finder.found();
    };
    if (!sum_exactly(values, run.count, count, sum)) {
      for (int k = 0; k < pieces; ++k) store_state<R>(state, first_lane + k, R::ib_start());
      return false;
    }
    complete_states(state, first_lane, first_lane + pieces);
    return true;
  }

  /// Sets the other fields of lanes whose levels hold exact sums.
  IB_FN void complete_states(Lanes& state, int first, int end) {
    for (int lane = first; lane < end; ++lane) {
      const State sums = state_of(field_of<f64>(state, 0)[lane], 0);
      IB_UNROLL
      for (int k = R::IB_SUM_FIELDS - 1; k < R::IB_FIELDS; ++k) field_of<f64>(state, k)[lane] = sums.field[k];
    }
  }

  /// Sums each column, into `high` and for f64 `low`. Both have room for a whole vector.
  template <int Rows>
  [[gnu::noinline]] static Exponents sum_columns(const Tile& given, f64 anchor, f64* high, f64* low) {
    const Tile tile = given;
    const T* rows[Rows];
    for (int row = 0; row < Rows; ++row) rows[row] = row_or_zeros<T>(tile, row);
    ExponentFinder<T> finder;
    const auto sum_at = [&](int column, const auto& load) __attribute__((always_inline)) {
      Vector_f64 sums[2]{splat<Vector_f64>(anchor), {}};
      IB_UNROLL
      for (int row = 0; row < Rows; ++row) {
        const Vector x = load(row);
        finder.see(x);
        if constexpr (is_narrow) {
          const Widened wide = widen(x);
          sums[0] += wide.half[0];
          sums[1] += wide.half[1];
        } else {
          add_split(sums[0], sums[1], x);
        }
      }
      store_vector(high + column, is_narrow ? sums[0] : sums[0] - anchor);
      store_vector(is_narrow ? high + column + length / 2 : low + column, sums[1]);
    };
    const int last = tile.columns - length;
    if (last < 0) sum_at(0, [&](int row) { return load_few(rows[row], tile.columns); });
    for (int next = 0; last >= 0 && next < tile.columns; next += length) {
      const int column = next < last ? next : last;
      sum_at(column, [&](int row) {
        if (tile.upcoming_pitch != 0) prefetch_row(tile, row, column * sizeof(T));
        return load_vector<Vector>(rows[row] + column);
      });
    }
    return finder.found();
  }

  static bool add_tile(Lanes& state, const Tile& tile, bool fresh) {
    alignas(64) f64 sums[2][block_size];
    // The sums of a fresh tile are the state's levels already.
    f64* high = fresh ? field_of<f64>(state, 0) : sums[0];
    f64* low = fresh ? field_of<f64>(state, 1) : sums[1];
    const auto sum_rows = tile.rows <= 2   ? sum_columns<2>
                          : tile.rows <= 4 ? sum_columns<4>
                                           : sum_columns<Tile::max_rows>;
    const auto sum = [&](f64 anchor) { return sum_rows(tile, anchor, high, low); };
    const int columns = tile.columns;
    if (!sum_exactly(static_cast<const T*>(tile.row[0]), columns, tile.rows, sum)) return false;
    if (fresh) {
      complete_states(state, 0, columns);
    } else {
      for (int k = 0; k < columns; ++k) add_state(state, k, state_of(sums[0][k], is_narrow ? 0 : sums[1][k]));
    }
    return true;
  }

  static constexpr TileLoops table{add_tile, add_run, add_pieces, 12, 1024};
};

template <class T>
struct WrappingSums {
  /// Holds the sum of a run.
  using Part = std::conditional_t<sizeof(T) <= 2, i32, u64>;

  static bool add_pieces(Lanes& state, int lane, const Run& run, int count) {
    const auto* x = static_cast<const T*>(run.values);
    for (const T* end = x + run.count; x != end; x += count) {
      Part sum = 0;
      for (int at = 0; at < count; ++at) sum += x[at];
      field_of<u64>(state, 0)[lane++] += sum;
    }
    return true;
  }

  static bool add_run(Lanes& state, int lane, const Run& run) { return add_pieces(state, lane, run, run.count); }

  static bool add_tile(Lanes& state, const Tile& tile, bool fresh) {
    u64* sums = field_of<u64>(state, 0);
    const int columns = tile.columns;
    if (fresh) __builtin_memset(sums, 0, columns * sizeof(u64));
    for (int first = 0; first < tile.rows; first += 4) {
      const T* rows[4];
      for (int k = 0; k < 4; ++k) rows[k] = row_or_zeros<T>(tile, first + k);
      for (int row = first; row < first + 4 && row < tile.rows; ++row) {
        for (std::size_t byte = 0; byte < columns * sizeof(T); byte += line_bytes) prefetch_row(tile, row, byte);
      }
      IB_INDEPENDENT_ITERATIONS
      for (int k = 0; k < columns; ++k) {
        sums[k] += static_cast<Part>(rows[0][k]) + rows[1][k] + rows[2][k] + rows[3][k];
      }
    }
    return true;
  }

  static constexpr TileLoops table{add_tile, add_run, add_pieces, sizeof(T) <= 2 ? 32 : 16, 8192};
};

consteval SumLoops make_loops() {
  SumLoops loops{};
#define IB_WRAPPING(unused, type, dtype) loops.of[static_cast<int>(DType::dtype)] = WrappingSums<type>::table;
  IB_FOR_bits(IB_WRAPPING, );
  loops.of[static_cast<int>(DType::f32)] = ExactSums<SumF32>::table;
  loops.of[static_cast<int>(DType::f64)] = ExactSums<SumF64>::table;
  return loops;
}

}  // namespace

constinit const SumLoops sum_loops = make_loops();

}  // namespace isobit::cpu::IB_ISA
