#include "table/grouping.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "table/dialect.hpp"
#include "table/results.hpp"

namespace isobit::table {
namespace {

using namespace table_dialect;

constexpr u64 max_word_size = u64{1} << 63;
constexpr u64 half_size = u64{1} << 32;
/// Whatever the memory budget.
constexpr i64 fewest_slots = 64;
/// A slot for each possible key costs no search, and is chosen unless most would stay empty.
constexpr double slots_per_group = 8;
constexpr u64 cheap_slots = 1 << 12;

}  // namespace

Groups::Groups(const TableScan& scan)
    : key_words_(std::max(scan.hashed_words, 1)), sum_words_(scan.sum_words), peak_count_(scan.peaks) {}

// Pages that are never written cost nothing, while growing would copy all the others.
void Groups::reserve(std::size_t groups) {
  order_.reserve(groups);
  keys_.reserve(groups * key_words_);
  peaks_.reserve(groups * peak_count_);
  sums_.reserve(groups * sum_words_);
}

void Groups::collect(const TableScan& scan, const u64* words, bool keep_empty) {
  const std::span state(words, scan.state_words());
  if (order_.empty()) reserve(scan.slots);
  const std::span<const std::byte> sums = std::as_bytes(state.subspan(scan.sums_at()));
  for (i64 slot = 0; slot < scan.slots; ++slot) {
    const std::byte* its_sums = sums.data() + slot * sum_words_ * sizeof(i32);
    u64 row_count_words = 0;
    std::memcpy(&row_count_words, its_sums, sizeof row_count_words);
    if (row_count_words == 0 && !keep_empty) continue;
    order_.push_back(order_.size());
    if (scan.hashed_words == 0) keys_.push_back(slot);
    for (const u64 word : state.subspan(scan.keys_at() + slot * scan.hashed_words, scan.hashed_words)) {
      keys_.push_back(word - 1);
    }
    const auto peaks = state.subspan(scan.peaks_at() + slot * peak_count_, peak_count_);
    peaks_.insert(peaks_.end(), peaks.begin(), peaks.end());
    sums_.resize(sums_.size() + sum_words_);
    std::memcpy(sums_.data() + sums_.size() - sum_words_, its_sums, sum_words_ * sizeof(i32));
  }
}

void Groups::sort() {
  // The first word settles most comparisons, and lies beside the group's number so that they stay in cache.
  std::vector<std::pair<u64, std::size_t>> sorted;
  sorted.reserve(size());
  for (const std::size_t group : order_) sorted.emplace_back(keys_[group * key_words_], group);
  const auto key_of = [&](std::size_t group) { return std::span(keys_).subspan(group * key_words_, key_words_); };
  std::sort(sorted.begin(), sorted.end(), [&](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first
                              : std::ranges::lexicographical_compare(key_of(a.second), key_of(b.second));
  });
  for (std::size_t k = 0; k < sorted.size(); ++k) order_[k] = sorted[k].second;
}

SumWords Groups::sum(std::size_t group, const Tally& tally) const {
  return std::span(sums_).subspan(order_[group] * sum_words_ + tally.place, tally.words);
}

u64 Groups::peak(std::size_t group, const Tally& tally) const {
  const u64 peak = peaks_[order_[group] * peak_count_ + tally.place];
  return tally.kind == Tally::Kind::least ? ~peak : peak;
}

Grouping::Grouping(Scanner& scanner, std::span<const Value> keys) : scanner_(scanner) {
  for (const Value& key : keys) {
    const ColumnCodes& codes = keys_.emplace_back(key.codes);
    first_digits_.push_back(radices_.size());
    KeyDigit digit{.value = scanner.use(key),
                   .is_float = codes.type == ColumnType::floating,
                   .offset = key.null.is(false) ? 0 : 1};
    if (codes.highest_code < max_word_size - 1) {
      add_digit(digit, codes.highest_code + 1 + digit.offset);
      continue;
    }
    digit.part = KeyDigit::Part::high_half;
    add_digit(digit, half_size + digit.offset);
    digit.part = KeyDigit::Part::low_half;
    digit.offset = 0;
    add_digit(digit, half_size);
  }
  set_weights();
}

void Grouping::add_digit(KeyDigit digit, u64 radix) {
  if (word_sizes_.back() > max_word_size / radix) word_sizes_.push_back(1);
  word_sizes_.back() *= radix;
  digit.word = static_cast<int>(word_sizes_.size()) - 1;
  radices_.push_back(radix);
  scanner_.scan().key.push_back(digit);
}

// Earlier digits weigh more, so that keys sort as their values do.
void Grouping::set_weights() {
  std::vector<u64> weights = word_sizes_;
  for (std::size_t k = 0; k < radices_.size(); ++k) {
    KeyDigit& digit = scanner_.scan().key[k];
    weights[digit.word] /= radices_[k];
    digit.weight_constant = scanner_.add_constants({&weights[digit.word], 1});
  }
}

Groups Grouping::run() {
  scanner_.finish_values();
  TableScan& scan = scanner_.scan();
  const i64 rows = scanner_.rows_can_pass() ? scanner_.store().file().rows() : 0;
  if (rows == 0 || (scan.filter.empty() && scan.formula.steps.empty())) {
    // Nothing needs decoding: there are no rows, or the only tally counts them all.
    scan.slots = 1;
    std::vector<u64> state(scan.state_words());
    state[scan.sums_at()] = static_cast<u32>(rows) | static_cast<u64>(ib_word_carry(0, rows)) << 32;
    Groups groups(scan);
    groups.collect(scan, state.data(), keys_.empty());
    return groups;
  }

  double expected = 1;
  for (const ColumnCodes& key : keys_) expected = std::min(expected * key.distinct, static_cast<double>(rows));
  const auto affordable_slots = [&] {
    const u64 slot_bytes = 8 * (scan.hashed_words + scan.peaks) + 4 * scan.sum_words;
    return std::max<u64>(scanner_.store().scratch_bytes() / slot_bytes, fewest_slots);
  };
  const u64 dense_slots = word_sizes_[0];
  if (word_sizes_.size() == 1 && dense_slots <= affordable_slots() &&
      (dense_slots <= cheap_slots || static_cast<double>(dense_slots) <= slots_per_group * expected)) {
    scan.slots = static_cast<i64>(dense_slots);
    Groups groups(scan);
    groups.collect(scan, scanner_.run().get(), keys_.empty());
    return groups;
  }

  scan.hashed_words = static_cast<int>(word_sizes_.size());
  scan.hashing_constant = scanner_.add_constants(std::array<u64, 4>{});
  const auto most_slots = static_cast<i64>(std::bit_floor(affordable_slots()));
  // A filter may leave few of the groups, so a large guess is not trusted at first.
  const auto guess = static_cast<u64>(1.5 * std::min(expected, scan.filter.empty() ? 1e9 : 1e6));
  scan.slots = std::clamp(static_cast<i64>(std::bit_ceil(guess)), fewest_slots, most_slots);
  Groups groups(scan);
  run_hashed(groups, most_slots);
  groups.sort();
  return groups;
}

// A scan that runs out of slots is repeated with more or, once there is no room for more, for each half of its keys.
void Grouping::run_hashed(Groups& groups, i64 most_slots) {
  TableScan& scan = scanner_.scan();
  struct Part {
    u64 start;
    u64 bits;
  };
  for (std::vector<Part> parts{{0, 0}}; !parts.empty();) {
    const Part part = parts.back();
    std::ranges::copy(std::array{process_seed(), part.start, part.bits, static_cast<u64>(scan.slots)},
                      scan.constants.begin() + scan.hashing_constant);
    const ScanState state = scanner_.run();
    if (state.get()[IB_STATE_FULL] == 0) {
      groups.collect(scan, state.get(), false);
      parts.pop_back();
    } else if (scan.slots < most_slots) {
      scan.slots = std::min(8 * scan.slots, most_slots);
    } else {
      parts.back() = {2 * part.start, part.bits + 1};
      parts.push_back({2 * part.start + 1, part.bits + 1});
    }
  }
}

std::optional<u64> Grouping::key_code(const Groups& groups, std::size_t group, std::size_t k) const {
  const TableScan& scan = scanner_.scan();
  const auto digit = [&](std::size_t at) {
    return groups.key(group, scan.key[at].word) / scan.constants[scan.key[at].weight_constant] % radices_[at];
  };
  const std::size_t first = first_digits_[k];
  const KeyDigit& leading = scan.key[first];
  u64 code = digit(first);
  if (code == 0 && leading.offset > 0) return std::nullopt;
  code -= leading.offset;
  return leading.part == KeyDigit::Part::whole ? code : code << 32 | digit(first + 1);
}

Column Grouping::key_column(const Groups& groups, std::size_t k) const {
  Column column = null_column(keys_[k].type, groups.size(), keys_[k].detail);
  for (std::size_t group = 0; group < groups.size(); ++group) {
    if (const std::optional<u64> code = key_code(groups, group, k)) keys_[k].store(*code, column, group);
  }
  return column;
}

}  // namespace isobit::table
