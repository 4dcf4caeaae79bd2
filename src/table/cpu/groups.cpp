#include "table/cpu/groups.hpp"

#include <algorithm>
#include <array>

namespace isobit::cpu {
namespace {

using namespace table_dialect;

u64 exchange_if(u64* at, u64 expected, u64 value) {
  __atomic_compare_exchange_n(at, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}

#define IB_FETCH_ADD_32(at, x) __atomic_fetch_add(at, x, __ATOMIC_RELAXED)
#define IB_EXCHANGE_IF_64 exchange_if
#define IB_PEEK_64(space, at) __atomic_load_n(at, __ATOMIC_RELAXED)
#include "table/kernels/groups.h"
#include "table/kernels/totals.h"
IB_DEFINE_SUMS(IB_GLOBAL, shared)
IB_DEFINE_PEAKS(IB_GLOBAL, shared)

/// Beyond this, copies for each thread would miss the cache as often as the shared totals do.
constexpr i64 max_private_words = 1 << 19;
/// The codes of a strip then add up in 64 bits.
constexpr int max_plain_bits = 53;
constexpr u64 no_slot = ~u64{0};
/// How many rows ahead a scan asks for memory that is too large for the cache.
constexpr int lookahead = 16;

}  // namespace

GroupTotals::GroupTotals(const TableScan& scan, u64* state, const StripLoops& loops)
    : scan_(scan),
      loops_(loops),
      state_(state),
      peaks_(state + scan.peaks_at()),
      sums_(reinterpret_cast<i32*>(state + scan.sums_at())),
      keys_(std::size_t{strip_rows} * std::max(scan.hashed_words, 1)) {
  if (scan.slots * (scan.sum_words + scan.peaks) > max_private_words) return;
  private_sums_.resize(scan.slots * scan.sum_words);
  private_peaks_.resize(scan.slots * scan.peaks);
}

bool GroupTotals::is_full() const { return IB_PEEK_64(IB_GLOBAL, state_ + IB_STATE_FULL) != 0; }

void GroupTotals::make_keys(const FormulaRunner& values) {
  std::ranges::fill(keys_, scan_.hashed_words > 0 ? 1 : 0);
  std::array<u64, strip_rows> halves;
  for (const KeyDigit& digit : scan_.key) {
    Strip strip = values.strip(digit.value);
    if (digit.part != KeyDigit::Part::whole) {
      const int shift = digit.part == KeyDigit::Part::high_half ? 32 : 0;
      for (int row = 0; row < rows_; ++row)
        halves[row] =
            static_cast<u32>((digit.is_float ? ib_canonical_key(strip.codes[row]) : strip.codes[row]) >> shift);
      strip.codes = halves.data();
    }
    loops_.add_digits(&keys_[std::size_t{strip_rows} * digit.word], strip.codes, strip.nulls, digit.offset,
                      scan_.constants[digit.weight_constant], rows_);
  }
}

void GroupTotals::find_slots() {
  const u64* constants = scan_.constants.data() + scan_.hashing_constant;
  const IbHashing hashing{constants[0], constants[1], constants[2], constants[3]};
  const int words = scan_.hashed_words;
  u64* table = state_ + scan_.keys_at();
  std::vector<u64> key(words);
  has_strays_ = false;
  for (int row = 0; row < rows_; ++row) {
    if (row + lookahead < rows_) {
      u64 hash = hashing.seed;
      for (int k = 0; k < words; ++k) hash = ib_mix(hash, keys_[k * strip_rows + row + lookahead]);
      __builtin_prefetch(table + (hash & (hashing.slots - 1)) * words);
    }
    for (int k = 0; k < words; ++k) key[k] = keys_[k * strip_rows + row];
    const i32 slot = ib_find_slot(table, key.data(), words, hashing);
    if (slot == IB_SLOT_FULL) {
      exchange_if(state_ + IB_STATE_FULL, 0, 1);
      rows_ = 0;
    }
    keys_[row] = slot < 0 ? no_slot : slot;
    has_strays_ |= slot < 0;
    if (slot >= 0) __builtin_prefetch(sums_ + i64{slot} * scan_.sum_words);
  }
}

/// `values.nulls` is null if none is.
template <class Visit>
void GroupTotals::for_each_value(Strip values, const Visit& visit) const {
  const u64* slots = keys_.data();
  const int rows = rows_;
  if (values.nulls == nullptr && !has_strays_) {
    for (int row = 0; row < rows; ++row) visit(static_cast<i64>(slots[row]), values.codes[row]);
    return;
  }
  for (int row = 0; row < rows; ++row) {
    if (slots[row] != no_slot && (values.nulls == nullptr || values.nulls[row] == 0))
      visit(static_cast<i64>(slots[row]), values.codes[row]);
  }
}

template <int Digits, class MakeTerm>
void GroupTotals::add_terms(const Tally& tally, Strip values, const MakeTerm& make_term) {
  const int words = scan_.sum_words;
  if (private_sums_.empty()) {
    for_each_value(values, [&](i64 slot, u64 code) {
      ib_add_term_shared(sums_ + slot * words, 1, words, tally.place, make_term(code), Digits);
    });
    return;
  }
  i64* first = private_sums_.data() + tally.place;
  for_each_value(values, [&](i64 slot, u64 code) {
    const IbTerm term = make_term(code);
    const i64 flip = -i64{term.negative};
    i64* sum = first + slot * words + term.word;
    for (int k = 0; k < Digits; ++k) sum[k] += (i64{term.digit[k]} ^ flip) - flip;
  });
}

/// In memory, each addition would wait for the one before. Returns false for a tally that this does not serve.
bool GroupTotals::add_to_few_slots(const Tally& tally, Strip values) {
  if (scan_.slots > few_slots || private_sums_.empty()) return false;
  if (!tally.is_count() && (tally.kind != Tally::Kind::sum || scan_.values[tally.value].code_bits > max_plain_bits))
    return false;
  const u64* amounts = tally.is_count() ? nullptr : values.codes;
  std::array<u64, strip_rows> masked;
  if (values.nulls != nullptr) {
    for (int row = 0; row < rows_; ++row)
      masked[row] = (amounts != nullptr ? amounts[row] : 1) & (u64{values.nulls[row]} - 1);
    amounts = masked.data();
  }
  std::array<u64, few_slots> totals{};
  loops_.add_to_few(totals.data(), static_cast<int>(scan_.slots), keys_.data(), amounts, rows_);
  for (i64 slot = 0; slot < scan_.slots; ++slot) {
    i64* sum = &private_sums_[slot * scan_.sum_words + tally.place];
    sum[0] += static_cast<u32>(totals[slot]);
    sum[1] += static_cast<i64>(totals[slot] >> 32);
  }
  return true;
}

void GroupTotals::add_tally(const Tally& tally, Strip strip, TileReader& reader) {
  using enum Tally::Kind;
  if (add_to_few_slots(tally, strip)) return;
  const auto float_terms = [&](const auto& make_term) {
    return [&reader, make_term, lowest = tally.lowest_scale, highest = tally.highest_scale](u64 key) {
      if (ib_key_adds(key) == 0) return IbTerm{};
      if (ib_scale_within(key, lowest, highest) != 0) return make_term(key, lowest);
      reader.mark_damaged();
      return IbTerm{};
    };
  };
  const auto code_term = [](u64 code) { return ib_code_term(code); };
  const auto square_term = [](u64 code) { return ib_code_square_term(code); };
  switch (tally.kind) {
    case rows:
    case values: return add_terms<1>(tally, strip, [](u64 /*code*/) { return ib_code_term(1); });
    case sum: return tally.digits == 1 ? add_terms<1>(tally, strip, code_term) : add_terms<2>(tally, strip, code_term);
    case squares:
      return tally.digits == 2 ? add_terms<2>(tally, strip, square_term) : add_terms<4>(tally, strip, square_term);
    case float_sum:
      return add_terms<3>(tally, strip, float_terms([](u64 key, int lowest) { return ib_float_term(key, lowest); }));
    case float_squares:
      return add_terms<5>(tally, strip,
                          float_terms([](u64 key, int lowest) { return ib_float_square_term(key, lowest); }));
    case least:
    case greatest: break;
  }
  const u64 flip = tally.kind == least ? ~u64{0} : 0;
  for_each_value(strip, [&](i64 slot, u64 code) {
    const i64 at = slot * scan_.peaks + tally.place;
    if (private_peaks_.empty()) {
      ib_raise_shared(peaks_ + at, code ^ flip);
    } else if ((code ^ flip) > private_peaks_[at]) {
      private_peaks_[at] = code ^ flip;
    }
  });
}

void GroupTotals::add(const FormulaRunner& values, int rows, std::span<TileReader> readers) {
  rows_ = rows;
  if (!scan_.key.empty()) make_keys(values);
  if (scan_.hashed_words > 0) {
    find_slots();
  } else if (private_sums_.empty()) {
    // An atomic addition waits for its memory, and lets nothing after it start.
    for (int row = 0; row < rows; ++row) __builtin_prefetch(sums_ + keys_[row] * scan_.sum_words, 1);
  }
  for (const Tally& tally : scan_.tallies) {
    if (tally.kind == Tally::Kind::rows) {
      add_tally(tally, {keys_.data()}, readers[0]);
      continue;
    }
    const ScanValue& value = scan_.values[tally.value];
    Strip strip = values.strip(tally.value);
    if (!value.nullable) strip.nulls = nullptr;
    add_tally(tally, strip, readers[value.blamed_column]);
  }
}

void GroupTotals::publish() {
  const int words = scan_.sum_words;
  for (i64 at = 0; at < std::ssize(private_sums_); at += words) {
    for (int word = 0; word < words; ++word) ib_add_amount_shared(sums_ + at, 1, words, word, private_sums_[at + word]);
  }
  for (std::size_t at = 0; at < private_peaks_.size(); ++at) ib_raise_shared(peaks_ + at, private_peaks_[at]);
}

}  // namespace isobit::cpu
