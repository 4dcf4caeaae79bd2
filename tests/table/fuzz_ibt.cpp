// Any bytes, with their checksums made right, either are refused or decode alike on the host and in a scan.

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "isobit/error.hpp"
#include "runtime/devices/open.hpp"
#include "table/building.hpp"
#include "table/reseal.hpp"

namespace {

using namespace isobit;

void exercise(const Table& table, const TableColumn& column) {
  std::string name = "\"";
  for (const char c : column.name) name.append(c == '"' ? 2 : 1, c);
  name += '"';
  const bool is_number = column.type == ColumnType::integer || column.type == ColumnType::floating;
  const std::string statistic = is_number ? "stddev(" : "max(";
  static_cast<void>(table.query("SELECT min(" + name + "), " + statistic + name + ") FROM t GROUP BY " + name));
  const Array scanned = table.column(column.name, 0);
  const Column decoded = table.query("SELECT " + name + " FROM t").columns[0];
  if (column.type == ColumnType::floating) {
    const auto bits = [](double value) { return std::bit_cast<std::uint64_t>(value); };
    if (!std::ranges::equal(scanned.to_vector<double>(), decoded.floats, {}, bits, bits)) std::abort();
  } else if (column.type != ColumnType::text && column.type != ColumnType::decimal &&
             scanned.to_vector<std::int64_t>() != decoded.integers) {
    std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Device device = open_tuned("cpu", Tuning::parse("threads=1,exact_buffers=1"));
  std::string file(data, data + size);
  test::reseal(file);
  try {
    const Table table = table::open_bytes(std::move(file), device);
    // A few bytes can stand for a million equal rows, which would only be slow.
    if (table.rows() > 40'000) return 0;
    for (const TableColumn& column : table.columns()) exercise(table, column);
  } catch (const IoError&) {
    return 0;
  }
  return 0;
}
