#pragma once

#include "table/scanner.hpp"

namespace isobit::table {

/// Signed words, of which word k weighs 2^(32 k).
using SumWords = std::span<const std::int32_t>;

/// 2^40 values of 64 bits cannot overflow it.
inline __int128_t integer_sum(SumWords sum) {
  __int128_t total = 0;
  for (auto word = sum.rbegin(); word != sum.rend(); ++word) total = total * (std::int64_t{1} << 32) + *word;
  return total;
}

/// The groups that have rows, in the order of their keys.
class Groups {
 public:
  explicit Groups(const TableScan& scan);

  /// Takes the slots of a scan's state that have rows, or all of them.
  void collect(const TableScan& scan, const std::uint64_t* words, bool keep_empty);
  void sort();

  [[nodiscard]] std::size_t size() const { return order_.size(); }
  [[nodiscard]] std::uint64_t key(std::size_t group, int word) const {
    return keys_[order_[group] * key_words_ + word];
  }
  [[nodiscard]] SumWords sum(std::size_t group, const Tally& tally) const;
  [[nodiscard]] std::int64_t count(std::size_t group, const Tally& tally) const {
    return static_cast<std::int64_t>(integer_sum(sum(group, tally)));
  }
  /// The least or greatest code.
  [[nodiscard]] std::uint64_t peak(std::size_t group, const Tally& tally) const;

 private:
  void reserve(std::size_t groups);

  std::size_t key_words_;
  std::size_t sum_words_;
  std::size_t peak_count_;
  std::vector<std::uint64_t> keys_;
  std::vector<std::int32_t> sums_;
  std::vector<std::uint64_t> peaks_;
  std::vector<std::size_t> order_;
};

/// Gives a scan the key of GROUP BY, and runs it as often as the groups need.
class Grouping {
 public:
  /// The scan's first tally, when it runs, must count rows.
  Grouping(Scanner& scanner, std::span<const Value> keys);

  /// Ends the scan's binding.
  [[nodiscard]] Groups run();
  /// The code of a group's k-th key, unless that is null.
  [[nodiscard]] std::optional<std::uint64_t> key_code(const Groups& groups, std::size_t group, std::size_t k) const;
  /// The values of the k-th key.
  [[nodiscard]] Column key_column(const Groups& groups, std::size_t k) const;

 private:
  void add_digit(KeyDigit digit, std::uint64_t radix);
  void set_weights();
  void run_hashed(Groups& groups, std::int64_t most_slots);

  Scanner& scanner_;
  std::vector<ColumnCodes> keys_;
  /// For each digit.
  std::vector<std::uint64_t> radices_;
  /// For each word of the key, how many values it can take.
  std::vector<std::uint64_t> word_sizes_{1};
  /// For each key.
  std::vector<std::size_t> first_digits_;
};

}  // namespace isobit::table
