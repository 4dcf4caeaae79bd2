// Any text either is refused or gives a well-formed result.

#include <cstdlib>

#include "isobit/error.hpp"
#include "isobit/table.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace isobit;
  static const Table table =
      Table::from_columns({{"n", ColumnType::integer, {3, -9, 1L << 62, 1L << 62}, {}, {}, {0, 1, 0, 0}},
                           {"f", ColumnType::floating, {}, {0.5, -0.0, 1e308, 0.5}},
                           {"d", ColumnType::date, {0, 19000, 19000, -5}},
                           {"m", ColumnType::decimal, {150, -1, 0, 99999}, {}, {}, {0, 0, 1, 0}, {.scale = 2}},
                           {"b", ColumnType::boolean, {1, 0, 0, 1}, {}, {}, {0, 0, 1, 0}},
                           {"s", ColumnType::timestamp, {0, -1, 1L << 50, 1L << 57}, {}, {}, {}, {.zone = "+02:00"}},
                           {"z", ColumnType::floating, {}, {0, 0, 0, 0}, {}, {1, 1, 1, 1}},
                           {"a b", ColumnType::text, {}, {}, {"x", "", "it's", "x"}, {0, 0, 0, 1}}},
                          Device::cpu());
  try {
    const QueryResult result = table.query({reinterpret_cast<const char*>(data), size});
    for (const Column& column : result.columns) {
      if (column.size() != result.rows || std::ssize(column.missing) != result.rows || result.rows > table.rows())
        std::abort();
    }
  } catch (const ValueError&) {
    return 0;
  }
  return 0;
}
