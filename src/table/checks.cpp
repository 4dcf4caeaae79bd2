#include <fmt/format.h>

#include <bit>

#include "isobit/table.hpp"
#include "verify/checks.hpp"

namespace isobit::checks {
namespace {

using std::int64_t;

/// More than one tile, and a prime.
constexpr int64_t rows = 40009;

/// Huffman codes with nulls, packed integers, text, and raw floats.
Table fixed_table(const Device& device) {
  const std::vector<int64_t> words = index_values(Device::cpu(), {rows}, 0, 1 << 30).to_vector<int64_t>();
  Column skewed{"skewed", ColumnType::integer};
  Column packed{"packed", ColumnType::integer};
  Column text{"text", ColumnType::text};
  for (const int64_t word : words) {
    const auto bits = static_cast<std::uint64_t>(word);
    skewed.integers.push_back(std::countr_zero(bits | 1 << 12) - 3);
    skewed.missing.push_back(word % 11 == 0 ? 1 : 0);
    packed.integers.push_back(word / 7);
    text.texts.push_back(fmt::format("t{}", std::popcount(bits >> 13)));
  }
  Column real{"real", ColumnType::floating};
  real.floats = moderate_values(Device::cpu(), DType::f64, {rows}, -40, 40).to_vector<double>();
  return Table::from_columns({skewed, packed, text, real}, device);
}

/// The result's CSV, as an array of bytes.
Array answer(const Table& table, std::string_view sql) {
  const std::string text = to_csv(table.query(sql));
  return from_bytes(std::as_bytes(std::span(text)), {std::ssize(text)}, DType::u8, Device::cpu());
}

std::vector<Check> tables(const Device& device) {
  const Table table = fixed_table(device);
  return {
      {"table/decode", table.column("skewed", -99)},
      {"table/totals", answer(table,
                              "SELECT count(*), sum(skewed), stddev(packed), min(real) FROM t "
                              "WHERE skewed > -3 OR text = 't8'")},
      {"table/few_groups", answer(table,
                                  "SELECT text, avg(real), stddev(real), max(packed) FROM t "
                                  "WHERE skewed IS NULL OR skewed < real GROUP BY text")},
      {"table/expressions", answer(table,
                                   "SELECT month(DATE '2024-01-31' + packed % 999), sum(packed * 0.25 - skewed), "
                                   "max(packed // skewed) FROM t WHERE text LIKE 't1_' GROUP BY 1")},
      {"table/hashed_groups", answer(table, "SELECT packed, skewed, sum(real) FROM t GROUP BY packed, skewed")},
  };
}

}  // namespace

IB_CHECKS(table) { batches.add("tables", tables); }

}  // namespace isobit::checks
