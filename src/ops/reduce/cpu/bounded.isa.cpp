// Sums of products and of squares with a bound on their errors that follows from the sizes of the terms. That takes
// under half of the work of finding each error. A total of f32 terms is one f64, and that of f64 terms is two.

#include "ops/reduce/cpu/reducers.hpp"
#include "ops/reduce/cpu/tiles.hpp"

namespace isobit::cpu::IB_ISA {
namespace {

enum class Kind : std::uint8_t { products, squares, moments };

IB_FN f64 magnitude(f64 x) { return ib_abs_f64(x); }
IB_FN Vector_f64 magnitude(Vector_f64 x) { return vector_abs(x); }
IB_FN f64 fused(f64 a, f64 b, f64 c) { return ib_fma_f64(a, b, c); }
IB_FN Vector_f64 fused(Vector_f64 a, Vector_f64 b, Vector_f64 c) { return vector_fma(a, b, c); }

/// a * b + c, for an exact product.
template <class Real>
IB_FN Real multiply_add(Real a, Real b, Real c) {
#if defined(__FMA__)
  return fused(a, b, c);
#else
  return a * b + c;
#endif
}

template <class T>
IB_FN Vector_f64 load_widened(const T* x) {
  if constexpr (sizeof(T) == 8) {
    return load_vector<Vector_f64>(x);
  } else {
#if defined(__AVX512F__)
    return _mm512_maskz_cvtps_pd(0xff, _mm256_loadu_ps(x));
#elif defined(__AVX2__)
    return _mm256_cvtps_pd(_mm_loadu_ps(x));
#else
    return Vector_f64{x[0], x[1]};
#endif
  }
}

/// `Real` is an f64 or a vector of them.
template <class Real, bool InTwo>
struct Total {
  Real high{};
  Real low{};

  [[gnu::always_inline]] void add(Real x) {
    const Real before = high;
    high += x;
    if constexpr (InTwo) {
      const Real taken = high - before;
      low += (before - (high - taken)) + (x - taken);
    }
  }

  [[gnu::always_inline]] void add_product(Real x, Real y) {
    if constexpr (InTwo) {
      const Real before = high;
      high += x * y;
      const Real taken = high - before;
      low += (before - (high - taken)) + fused(x, y, -taken);
    } else {
      high = multiply_add(x, y, high);
    }
  }

  [[gnu::always_inline]] void merge(const Total& other) {
    add(other.high);
    if constexpr (InTwo) low += other.low;
  }

  [[nodiscard, gnu::always_inline]] Total<f64, InTwo> merged_lanes() const {
    if constexpr (std::is_same_v<Real, f64>) {
      return *this;
    } else if constexpr (sizeof(Real) == 2 * sizeof(f64)) {
      Total<f64, InTwo> first{high[0], low[0]};
      first.merge({high[1], low[1]});
      return first;
    } else {
      constexpr std::size_t half = sizeof(Real) / sizeof(f64) / 2;
      constexpr auto offsets = std::make_index_sequence<half>();
      Total<VectorOf<f64, sizeof(Real) / 2>, InTwo> first{part_of<f64, 0>(high, offsets),
                                                          part_of<f64, 0>(low, offsets)};
      first.merge({part_of<f64, half>(high, offsets), part_of<f64, half>(low, offsets)});
      return first.merged_lanes();
    }
  }
};

template <class R, Kind Of>
struct BoundedSums {
  using T = typename R::Input;
  using State = typename R::IbState;
  static constexpr bool in_two = sizeof(T) == 8;
  static constexpr int length = lanes_of<f64>;

  template <class Real>
  struct Sums {
    Total<Real, in_two> values;
    Total<Real, in_two> products;
    /// The sum of the magnitudes of the products, or else of the values.
    Real size{};

    /// For moments, `y` is the pivot.
    [[gnu::always_inline]] void add(Real x, Real y) {
      if constexpr (Of == Kind::moments) values.add(x -= y);
      products.add_product(x, Of == Kind::products ? y : x);
      if constexpr (Of != Kind::squares || in_two) size += magnitude(Of == Kind::products ? x * y : x);
    }
  };

  /// For sums of which no term has passed through more than `steps` roundings.
  IB_FN State state_of(const Sums<f64>& sums, f64 pivot, int steps) {
    f64 share = in_two ? 0x1p-103 * steps * steps : 0x1p-52 * steps;
    const f64 size = Of == Kind::products ? sums.size : sums.products.high;
    // Far more than underflow loses, so as to stay clear of subnormals.
    f64 loss = in_two && (Of == Kind::products || sums.size != 0) ? 0x1p-960 : 0;
    State state = R::ib_start();
    if constexpr (Of == Kind::moments) {
      // Values so near to the pivot differ from it exactly, in so few bits that no sum rounds.
      const f64 scale = ib_abs_f64(pivot) < 0x1p500 ? ib_abs_f64(pivot) : 0x1p500;
      const f64 room = scale > 0x1p-400 ? scale * scale : 0;
      const bool is_exact = size * 0x1p14 < room;
      share = is_exact ? 0 : share;
      loss = is_exact ? 0 : loss;
      // The bound for one f64 covers the rounding of a distance.
      loss = (in_two & (pivot != 0) & !(size * 16 < room)) ? ib_infinity_f64() : loss;
      state.field[0] = sums.values.high;
      state.field[1] = sums.values.low;
      state.field[2] = share * sums.size + (sums.size != 0 ? loss : 0);
    }
    constexpr int base = Of == Kind::moments ? int{R::IB_SUM_FIELDS} : 0;
    state.field[base] = sums.products.high;
    if constexpr (in_two) state.field[base + 1] = sums.products.low;
    state.field[base + R::IB_SUM_FIELDS - 1] = share * size + loss;
    return state;
  }

  /// Whether the special field remains to be found: the sum of `special_of` each term.
  IB_FN bool lacks_special(f64 high) { return in_two && !(ib_abs_f64(high) < ib_infinity_f64()); }
  IB_FN f64 special_of(f64 x, f64 y) { return x * 0 + y * 0 == 0 ? 0 : x * y; }

  template <int Chains>
  IB_FN State sum_run(const T* x, const T* y, int count, f64 pivot, const std::byte* upcoming) {
    Sums<Vector_f64> chains[Chains]{};
    const auto add = [&](int chain, int at) __attribute__((always_inline)) {
      chains[chain].add(load_widened(x + at), Of == Kind::products ? load_widened(y + at) : splat<Vector_f64>(pivot));
    };
    int at = 0;
    constexpr int stride = 4 * length;
    for (; at + stride <= count; at += stride) {
      prefetch_lines<stride * sizeof(T)>(upcoming + at * sizeof(T));
      IB_UNROLL
      for (int k = 0; k < 4; ++k) add(k % Chains, at + k * length);
    }
    for (; at + length <= count; at += length) add(0, at);
    IB_UNROLL
    for (int k = 1; k < Chains; ++k) {
      chains[0].values.merge(chains[k].values);
      chains[0].products.merge(chains[k].products);
      chains[0].size += chains[k].size;
    }
    Sums<f64> sums{chains[0].values.merged_lanes(), chains[0].products.merged_lanes(), sum_across(chains[0].size)};
    for (; at < count; ++at) sums.add(x[at], Of == Kind::products ? f64{y[at]} : pivot);
    State state = state_of(sums, pivot, count / (Chains * length) + 20);
    if (lacks_special(sums.products.high)) state.field[R::IB_SPECIAL_FIELD] = find_special(x, y, count);
    return state;
  }

  [[gnu::noinline]] static f64 find_special(const T* x, const T* y, int count) {
    constexpr int lanes = 8;
    f64 found[lanes]{};
    for (int at = 0; at < count; at += lanes) {
      for (int k = 0; k < lanes && at + k < count; ++k) {
        found[k] += special_of(x[at + k], (Of == Kind::products ? y : x)[at + k]);
      }
    }
    for (int k = 1; k < lanes; ++k) found[0] += found[k];
    return found[0];
  }

  /// One f64 holds too little for any cancellation, but nearly any distance.
  IB_FN T pivot_of(T first, T last) { return in_two ? R::ib_choose_pivot(first, last) : first; }

  static void choose_pivots(void* __restrict out, const void* first, const void* last, const void* /*c*/, int count) {
    for (int k = 0; k < count; ++k) {
      static_cast<T*>(out)[k] = pivot_of(static_cast<const T*>(first)[k], static_cast<const T*>(last)[k]);
    }
  }

  static bool add_run(Lanes& state, int lane, const Run& run) {
    const auto* other = static_cast<const T*>(run.other);
    const State part = sum_run<in_two ? 1 : 4>(static_cast<const T*>(run.values), other, run.count,
                                               Of == Kind::moments ? *other : 0, run.upcoming);
    store_state<R>(state, lane, R::ib_merge(load_state<R>(state, lane), part));
    return true;
  }

  static bool add_pieces(Lanes& state, int lane, const Run& given, int count) {
    const Run run = given;
    for (int at = 0; at < run.count; at += count) {
      const T* x = static_cast<const T*>(run.values) + at;
      const T* y = Of == Kind::products ? static_cast<const T*>(run.other) + at : x;
      f64 pivot = 0;
      if constexpr (Of == Kind::moments)
        pivot = run.other != nullptr ? *static_cast<const T*>(run.other) : pivot_of(x[0], x[count - 1]);
      store_state<R>(state, lane++, sum_run<in_two ? 1 : 2>(x, y, count, pivot, run.upcoming + at * sizeof(T)));
    }
    return true;
  }

  /// Returns whether any column `lacks_special`.
  template <int Rows, bool Fresh>
  [[gnu::noinline]] static bool sum_columns(Lanes& state, const Tile& tile) {
    const T* x[Rows];
    const T* y[Rows];
    for (int row = 0; row < Rows; ++row) {
      // The rows that the tile lacks add nothing.
      const void* filler = Of == Kind::moments ? tile.other[0] : zeros;
      x[row] = static_cast<const T*>(row < tile.rows ? tile.row[row] : filler);
      y[row] = static_cast<const T*>(Of == Kind::products && row < tile.rows ? tile.other[row] : filler);
    }
    const int columns = tile.columns;
    u64 lacking = 0;
    IB_INDEPENDENT_ITERATIONS
    for (int column = 0; column < columns; ++column) {
      Sums<f64> sums;
      IB_UNROLL
      for (int row = 0; row < Rows; ++row) sums.add(x[row][column], y[Of == Kind::products ? row : 0][column]);
      lacking |= lacks_special(sums.products.high) ? 1 : 0;
      const State part = state_of(sums, y[0][column], Rows + 2);
      store_state<R>(state, column, Fresh ? part : R::ib_merge(load_state<R>(state, column), part));
    }
    return lacking != 0;
  }

  static bool add_tile(Lanes& state, const Tile& tile, bool fresh) {
    const int columns = tile.columns;
    const auto sum_rows = !fresh           ? sum_columns<Tile::max_rows, false>
                          : tile.rows <= 2 ? sum_columns<2, true>
                          : tile.rows <= 4 ? sum_columns<4, true>
                                           : sum_columns<Tile::max_rows, true>;
    if (!sum_rows(state, tile)) return true;
    f64* __restrict special = field_of<f64>(state, R::IB_SPECIAL_FIELD);
    for (int row = 0; row < tile.rows; ++row) {
      const auto* x = static_cast<const T*>(tile.row[row]);
      const auto* y = Of == Kind::products ? static_cast<const T*>(tile.other[row]) : x;
      for (int column = 0; column < columns; ++column) special[column] += special_of(x[column], y[column]);
    }
    return true;
  }

  static constexpr TileLoops table{add_tile, add_run, add_pieces, 16, 1024};
};

using NarrowMoments = BoundedSums<MomentsF32, Kind::moments>;
using WideMoments = BoundedSums<MomentsF64, Kind::moments>;

}  // namespace

constinit const BoundedLoops bounded_loops{
    .products = {BoundedSums<DotF32, Kind::products>::table, BoundedSums<DotF64, Kind::products>::table},
    .squares = {BoundedSums<DotF32, Kind::squares>::table, BoundedSums<DotF64, Kind::squares>::table},
    .moments = {NarrowMoments::table, WideMoments::table},
    .choose_pivots = {NarrowMoments::choose_pivots, WideMoments::choose_pivots}};

}  // namespace isobit::cpu::IB_ISA
