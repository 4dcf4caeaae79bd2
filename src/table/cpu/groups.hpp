#pragma once

#include <span>
#include <vector>

#include "table/cpu/formula_runner.hpp"
#include "table/cpu/reader.hpp"

namespace isobit::cpu {

/// One thread's part in the totals of a scan. Few groups are summed in private and published at the end; many are
/// updated in place, atomically.
class GroupTotals {
 public:
  GroupTotals(const TableScan& scan, std::uint64_t* state, const StripLoops& loops);

  /// Takes the rows that have passed. `readers` are told of damage.
  void add(const FormulaRunner& values, int rows, std::span<TileReader> readers);
  void publish();

  /// Whether any thread has found no free slot, so that the scan is of no use.
  [[nodiscard]] bool is_full() const;

 private:
  void make_keys(const FormulaRunner& values);
  void find_slots();
  void add_tally(const Tally& tally, Strip values, TileReader& reader);
  bool add_to_few_slots(const Tally& tally, Strip values);
  template <int Digits, class MakeTerm>
  void add_terms(const Tally& tally, Strip values, const MakeTerm& make_term);
  template <class Visit>
  void for_each_value(Strip values, const Visit& visit) const;

  const TableScan& scan_;
  const StripLoops& loops_;
  std::uint64_t* state_;
  std::uint64_t* peaks_;
  std::int32_t* sums_;
  /// Words of 64 bits need no carries, since a call has at most 2^30 rows.
  std::vector<std::int64_t> private_sums_;
  std::vector<std::uint64_t> private_peaks_;

  int rows_ = 0;
  /// A strip for each word of the key. The first ends up with the slots.
  std::vector<std::uint64_t> keys_;
  /// Whether the key of any row belongs to another scan, which then has no slot.
  bool has_strays_ = false;
};

}  // namespace isobit::cpu
