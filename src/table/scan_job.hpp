#pragma once

#include <cstdint>
#include <vector>

#include "runtime/backend.hpp"
#include "table/formula.hpp"

// One pass over compressed columns that decodes, filters and aggregates. table/kernels/layout.h says what a code is.

namespace isobit {

/// What holds for every chunk of a column.
struct ColumnForm {
  /// Enough for every code, those of nulls included.
  int code_bits = 0;
  /// 0 if no chunk has Huffman codes.
  int longest_huffman = 0;
  bool has_packed = false;
  bool packed_looks_up = false;
  bool nullable = false;

  /// Whether decoding tables give symbols, since their entries have no room for codes.
  [[nodiscard]] bool huffman_looks_up() const { return code_bits > 24; }
};

/// A column or an expression that a scan groups or tallies by its codes.
struct ScanValue {
  int code_bits = 0;
  bool nullable = false;
  /// The scan's column that is damaged if this is a float beyond its scales.
  int blamed_column = 0;
};

/// A digit of a group's key, which is 0 for a null. Each word of the key is the sum of its digits times their weights.
struct KeyDigit {
  enum class Part : std::uint8_t { whole, high_half, low_half };

  int value = 0;
  Part part = Part::whole;
  bool is_float = false;
  /// Added to the part, to make room for nulls.
  int offset = 0;
  int word = 0;
  int weight_constant = 0;
};

/// Something that each group keeps of the rows that pass. All but `rows` leave out nulls.
struct Tally {
  enum class Kind : std::uint8_t { rows, values, sum, squares, float_sum, float_squares, least, greatest };

  Kind kind = Kind::rows;
  int value = 0;
  /// Its first word among a group's sums, or its place among the peaks. A least code is kept inverted.
  int place = 0;
  int words = 0;
  /// How many digits of a term can be other than 0.
  int digits = 0;
  /// The range of a float column's scales.
  int lowest_scale = 0;
  int highest_scale = 0;

  [[nodiscard]] bool is_peak() const { return kind == Kind::least || kind == Kind::greatest; }
  [[nodiscard]] bool is_count() const { return kind == Kind::rows || kind == Kind::values; }
};

struct TableScan {
  enum class Output : std::uint8_t {
    groups,
    /// A byte for each row: whether it passes.
    passes,
    /// 64 bits for each row: the one output of `formula`.
    words,
  };

  Output output = Output::groups;
  std::vector<ColumnForm> columns;
  /// Gives a boolean. Every row passes an empty filter.
  Formula filter;
  /// For the rows that pass, gives the code of each value, and then whether that is null.
  Formula formula;
  std::vector<ScanValue> values;
  std::vector<std::uint64_t> constants;

  std::vector<KeyDigit> key;
  /// If 0, the key is one word, which is the group's slot. Otherwise keys are hashed, and stored with 1 added to a
  /// word.
  int hashed_words = 0;
  /// The first of the four constants of an IbHashing.
  int hashing_constant = 0;
  std::int64_t slots = 0;
  std::vector<Tally> tallies;
  int sum_words = 0;
  int peaks = 0;

  // The state is 64-bit words: three flags, the constants, and then the keys, peaks and sums of all slots, from zero.
  [[nodiscard]] std::int64_t keys_at() const { return 3 + std::ssize(constants); }
  [[nodiscard]] std::int64_t peaks_at() const { return keys_at() + slots * hashed_words; }
  [[nodiscard]] std::int64_t sums_at() const { return peaks_at() + slots * peaks; }
  [[nodiscard]] std::int64_t state_words() const { return sums_at() + (slots * sum_words + 1) / 2; }
};

/// The blocks that one call scans, which hold at most 2^30 rows.
struct TableBlocks {
  /// One for each of the scan's columns, of which there is at least one.
  std::vector<BufferPtr> columns;
  /// Counts from the buffers' first block, whose number in the table is `numbered_from`.
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t numbered_from = 0;
  /// The rows of the longest block.
  std::int64_t most_rows = 0;
  /// Of an average block, with all the scan's columns.
  double mean_rows = 0;
  double mean_bytes = 0;
  BufferPtr state;
  /// For output by rows, starting with row `first_output_row` of the table.
  BufferPtr output;
  std::int64_t first_output_row = 0;
};

/// Adds some blocks of a compressed table to the state of a scan.
struct TableScanJob {
  const TableScan& scan;
  const TableBlocks& blocks;

  [[nodiscard]] Work work() const;
  void run(const cpu::Context& context) const;
  void add(gpu::Pipeline& pipeline) const;
  /// Tables are scanned a few blocks at a time, so none needs pacing.
  static double effort(bool /*has_fast_f64*/) { return 0; }
};

}  // namespace isobit
