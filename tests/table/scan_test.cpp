// Queries and decoding on every device, against exact fractions.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <thread>

#include "support/checks.hpp"
#include "support/variants.hpp"
#include "table/hostile.hpp"
#include "table/oracle.hpp"

namespace isobit::test {
namespace {

using std::int64_t;
using std::uint64_t;
using table::encode_columns;
using table::open_bytes;

IB_SUITE_ON_EVERY_DEVICE(Tables);

struct Sample {
  Sample(int64_t rows, std::size_t block_rows)
      : columns(sample_columns(rows)), file(encode_columns(columns, block_rows)) {}

  std::vector<Column> columns;
  std::string file;
};

/// Many short blocks, whose encodings differ.
const Sample& short_blocks() {
  static const Sample sample(6007, 1000);
  return sample;
}

/// A block of three tiles, and then one of a few rows.
const Sample& long_blocks() {
  static const Sample sample(70'013, 70'001);
  return sample;
}

testing::AssertionResult same_rows(const QueryResult& result, const std::vector<std::string>& expected) {
  const std::vector<std::string> rows = row_texts(result.columns);
  if (result.rows != std::ssize(expected))
    return testing::AssertionFailure() << result.rows << " rows, not " << expected.size();
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (rows[row] != expected[row])
      return testing::AssertionFailure() << "row " << row << ": " << rows[row] << "not " << expected[row];
  }
  return testing::AssertionSuccess();
}

/// A device that compiles slowly takes only the queries that are marked as essential.
void check(const Sample& sample, const OracleQuery& query, bool essential = false, uint64_t memory_bytes = 0) {
  const std::vector<std::string> expected = query.answer(sample.columns);
  for (const Variant& variant : variants(DType::i64, {"", "threads=3,group=16,unroll=3,groups_per_unit=1"})) {
    if (compiles_slowly(variant.device) && (!essential || !variant.label.ends_with(' '))) continue;
    const Table table = open_bytes(sample.file, variant.device, {.memory_bytes = memory_bytes});
    EXPECT_TRUE(same_rows(table.query(query.sql()), expected)) << query.sql() << " on " << variant.label;
  }
}

OracleQuery everything_of(const std::string& name, std::vector<std::string> keys) {
  OracleQuery query{std::move(keys), {{"count", name}, {"min", name}, {"max", name}}};
  if (name == "day" || name == "word" || name == "label") return query;
  query.aggregates.insert(query.aggregates.end(), {{"avg", name}, {"stddev", name}});
  if (name != "wide" && name != "large") query.aggregates.emplace_back("sum", name);
  return query;
}

bool holds(const Cell& cell) { return cell.index() != 0; }

TEST(TableQueries, EveryAggregateOfEveryColumn) {
  for (const Column& column : short_blocks().columns) {
    const std::string& name = column.name;
    check(short_blocks(), everything_of(name, {}), name == "mixed");
    check(short_blocks(), everything_of(name, {"uniform"}), name == "odd");
  }
}

TEST(TableQueries, SeveralTiles) {
  for (const char* name : {"skewed", "deep", "sparse", "price"})
    check(long_blocks(), everything_of(name, {"word"}), name[0] == 'd');
  check(long_blocks(),
        {{},
         {{"sum", "deep"}, {"avg", "large"}},
         "skewed >= 1",
         [](const auto& cell) { return cell("skewed") >= Cell(1L); }},
        true);
}

/// Below 0 if row `a` comes first, in rising order with nulls first.
int compare_rows(const Column& column, std::size_t a, std::size_t b) {
  const auto compare = [](const auto& x, const auto& y) { return x < y ? -1 : y < x ? 1 : 0; };
  if (column.missing[a] != 0 || column.missing[b] != 0) return compare(column.missing[b], column.missing[a]);
  if (column.type == ColumnType::text) return compare(column.texts[a], column.texts[b]);
  if (column.type != ColumnType::floating) return compare(column.integers[a], column.integers[b]);
  const auto place = [&](std::size_t row) {
    return std::pair(std::isnan(column.floats[row]), std::isnan(column.floats[row]) ? 0 : column.floats[row]);
  };
  return compare(place(a), place(b));
}

TEST(TableQueries, ALimitKeepsTheFirstRowsOfAStableSort) {
  for (const Sample* sample : {&short_blocks(), &long_blocks()}) {
    const Table table = open_bytes(sample->file, Device::cpu());
    const std::vector<std::string> texts = row_texts(sample->columns);
    for (std::size_t c = 0; c < sample->columns.size(); ++c) {
      Column first = sample->columns[c];
      Column second = sample->columns[(c + 3) % sample->columns.size()];
      for (Column* column : {&first, &second}) column->missing.resize(texts.size());
      std::vector<std::size_t> order(texts.size());
      std::iota(order.begin(), order.end(), 0);
      const int sign = c % 2 == 0 ? 1 : -1;
      std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) {
        const int outcome = sign * compare_rows(first, a, b);
        return (outcome != 0 ? outcome : -sign * compare_rows(second, a, b)) < 0;
      });
      for (const std::size_t limit : {1, 7, 900}) {
        std::vector<std::string> expected(limit);
        for (std::size_t k = 0; k < limit; ++k) expected[k] = texts[order[k]];
        const std::string sql =
            fmt::format("SELECT * FROM t ORDER BY {} COLLATE BINARY {}, {} COLLATE BINARY {} LIMIT {}", first.name,
                        sign > 0 ? "ASC" : "DESC", second.name, sign > 0 ? "DESC" : "ASC", limit);
        EXPECT_TRUE(same_rows(table.query(sql), expected)) << sql;
      }
    }
  }
}

TEST(TableQueries, GroupsByEveryColumn) {
  for (const Column& column : short_blocks().columns) {
    check(short_blocks(), {{column.name}, {{"count", "*"}, {"sum", "skewed"}}}, column.name == "odd");
  }
  check(short_blocks(), {{"word", "day", "skewed"}, {{"avg", "price"}}});
  check(short_blocks(), {{"sparse", "odd", "word", "price", "absent"}, {{"max", "label"}}}, true);
  check(long_blocks(), {{"label", "day", "skewed"}, {{"min", "uniform"}, {"sum", "price"}}}, true);
}

TEST(TableQueries, MoreGroupsThanTheMemoryHolds) {
  check(short_blocks(), {{"large", "word"}, {{"sum", "price"}, {"max", "uniform"}}}, true, 200 << 10);
}

TEST(TableQueries, MoreGroupsThanAnyBlockSuggests) {
  Sample sample(1, 1);
  sample.columns = {make_column("x", ColumnType::floating, 60'000,
                                [](int64_t row, uint64_t) { return std::floor(static_cast<double>(row) / 20); })};
  sample.file = encode_columns(sample.columns, 500);
  check(sample, {{"x"}, {{"count", "*"}}});
}

TEST(TableQueries, Filters) {
  const auto check_filter = [](const std::string& where, const RowTest& passes, bool essential = false) {
    check(short_blocks(), {{}, {{"count", "*"}, {"sum", "uniform"}}, where, passes}, essential);
  };
  const auto number = [](const Cell& cell) -> long double {
    if (const auto* whole = std::get_if<int64_t>(&cell)) return static_cast<long double>(*whole);
    return holds(cell) ? std::get<double>(cell) : std::nan("");
  };
  check_filter("odd = 0", [&](const auto& cell) { return number(cell("odd")) == 0; });
  check_filter("odd > -0.0", [&](const auto& cell) { return number(cell("odd")) > 0; });
  check_filter("odd <> 1.5", [&](const auto& cell) { return holds(cell("odd")) && number(cell("odd")) != 1.5; });
  check_filter("NOT odd <= 1", [&](const auto& cell) { return holds(cell("odd")) && !(number(cell("odd")) <= 1); });
  check_filter("wide < 9223372036854775808", [&](const auto& cell) { return holds(cell("wide")); });
  check_filter("wide <= -9223372036854775808",
               [&](const auto& cell) { return cell("wide") == Cell(std::numeric_limits<int64_t>::min()); });
  check_filter("skewed BETWEEN -1.5 AND 0.5",
               [&](const auto& cell) { return number(cell("skewed")) == -1 || number(cell("skewed")) == 0; });
  check_filter("word = '' OR word > 'w2'",
               [](const auto& cell) { return cell("word") == Cell("") || cell("word") > Cell("w2"); });
  check_filter("day < '2022-01-10'", [&](const auto& cell) { return number(cell("day")) < 19002; });
  check_filter("absent IS NULL AND NOT absent = 1", [](const auto&) { return false; });
  check_filter("mixed NOT IN (7, NULL)", [](const auto&) { return false; });
  check_filter(
      "mixed NOT IN (0, 7, 9, 11, 50, 63, 1000) OR day IS NULL",
      [&](const auto& cell) {
        const long double x = number(cell("mixed"));
        return (holds(cell("mixed")) && x != 0 && x != 7 && x != 9 && x != 11 && x != 50 && x != 63) ||
               !holds(cell("day"));
      },
      true);
  check_filter("label <= word", [](const auto& cell) {
    return holds(cell("label")) && holds(cell("word")) && cell("label") <= cell("word");
  });
  check_filter(
      "price >= skewed OR wide > real OR odd = price OR mixed < uniform",
      [&](const auto& cell) {
        return number(cell("price")) >= number(cell("skewed")) || number(cell("wide")) > number(cell("real")) ||
               number(cell("odd")) == number(cell("price")) || number(cell("mixed")) < number(cell("uniform"));
      },
      true);
}

TEST_P(Tables, DecodesEveryBit) {
  if (!device().info().has_f64) GTEST_SKIP() << "needs float64";
  for (const Sample* sample : {&short_blocks(), &long_blocks()}) {
    const Table table = open_bytes(sample->file, device());
    for (const Column& column : sample->columns) {
      if (compiles_slowly() && (sample != &short_blocks() || (column.name != "mixed" && column.name != "odd")))
        continue;
      SCOPED_TRACE(column.name);
      EXPECT_TRUE(
          has_bits(table.missing(column.name), std::vector<bool>(column.missing.begin(), column.missing.end())));
      if (column.type == ColumnType::floating) {
        EXPECT_TRUE(has_bits(table.column(column.name, 0), column.floats));
      } else if (column.type != ColumnType::text) {
        EXPECT_TRUE(has_bits(table.column(column.name, 0), column.integers));
      } else {
        const std::vector<std::string> dictionary = table.dictionary(column.name);
        const std::vector<int64_t> places = table.column(column.name).to_vector<int64_t>();
        for (int64_t row = 0; row < table.rows(); ++row) {
          ASSERT_EQ(places[row] < 0 ? Cell() : dictionary.at(places[row]), cell_at(column, row));
        }
      }
    }
  }
}

TEST_P(Tables, StreamsWhatDoesNotFitAndKeepsWhatDoes) {
  constexpr uint64_t budget = 512 << 10;
  const Column column = make_column("x", ColumnType::integer, 400'000,
                                    [](int64_t, uint64_t word) { return static_cast<int64_t>(word >> 24); });
  const std::string file = encode_columns({column}, 4000);
  const OracleQuery query{{}, {{"sum", "x"}, {"max", "x"}}};
  const std::vector<std::string> expected = query.answer({column});
  // A queue of its own, for its peak.
  const Device queue = device("threads=5");
  const Table streamed = open_bytes(file, queue, {.memory_bytes = budget});
  ASSERT_GT(streamed.bytes(), 3 * budget);
  // From the file, into pinned memory, and from there.
  for (int repeat = 0; repeat < 3; ++repeat) EXPECT_TRUE(same_rows(streamed.query(query.sql()), expected));
  EXPECT_LE(queue.counters().peak_bytes_in_use, budget);
  if (queue.kind() == DeviceKind::cpu) {
    EXPECT_GT(streamed.resident_bytes(), budget / 2);
  } else {
    const uint64_t passes = queue.counters().passes;
    EXPECT_TRUE(same_rows(streamed.query(query.sql()), expected));
    EXPECT_LE(queue.counters().passes - passes, 3 * streamed.bytes() / budget);
  }
  EXPECT_TRUE(has_bits(streamed.column("x"), column.integers));
  const auto over = [](int64_t x) { return x > 1'099'000'000'000; };
  std::vector<int64_t> largest;
  std::ranges::copy_if(column.integers, std::back_inserter(largest), over);
  EXPECT_EQ(streamed.query("SELECT x FROM t WHERE x > 1099000000000").columns[0].integers, largest);

  const Table resident = open_bytes(file, queue);
  const uint64_t passes = queue.counters().passes;
  EXPECT_TRUE(same_rows(resident.query(query.sql()), expected));
  EXPECT_EQ(queue.counters().passes, passes + 1);
  EXPECT_GE(resident.resident_bytes(), resident.columns()[0].bytes);
  EXPECT_LT(resident.resident_bytes(), 2 * resident.bytes());
}

TEST_P(Tables, OtherLiteralsNeedNoOtherKernel) {
  const Table table = open_bytes(short_blocks().file, device());
  const auto count = [&](int highest) {
    return table.query(fmt::format("SELECT count(*) FROM t WHERE uniform <= {}", highest)).columns[0].integers[0];
  };
  EXPECT_EQ(count(1000), table.rows());
  const DeviceCounters before = device().counters();
  EXPECT_EQ(count(-1000), 0);
  EXPECT_GT(count(5), 0);
  EXPECT_EQ(device().counters().kernels_compiled + device().counters().kernels_from_disk,
            before.kernels_compiled + before.kernels_from_disk);
}

TEST_P(Tables, RefusesSymbolsThatContradictTheirChunk) {
  if (compiles_slowly()) GTEST_SKIP() << "these kernels run in Oclgrind";
  for (const HostileFile& file : hostile_files(40'000)) {
    const Table table = open_bytes(file.bytes, device("exact_buffers=1"));
    EXPECT_ERROR(table.query(file.query), IoError, "block 2, column 'x': its symbols contradict") << file.what;
  }
}

TEST_P(Tables, CountsAndSumsPastThirtyTwoBits) {
  if (!device().info().is_gpu) GTEST_SKIP() << "takes too long without a GPU";
  // One block many times over, since encoding so many rows would take minutes.
  constexpr int64_t block_rows = 1 << 20;
  constexpr int64_t blocks = 4200;
  const auto rare = [](int64_t row, uint64_t) { return row % 1024 == 0 ? row % 3 - 9 : 1'000'000; };
  const Column column = make_column("x", ColumnType::integer, block_rows, rare);
  const std::string one = encode_columns({column});
  const std::size_t start = table::TableFile(one).blocks()[0].chunks[0].offset - 24;
  std::string file = one.substr(0, start);
  for (int64_t block = 0; block < blocks; ++block) file += one.substr(start, one.size() - 20 - start);
  file += std::string(4, '\0');
  table::append_field(file, blocks * block_rows);
  file += std::string(8, '\0');
  reseal(file);
  const QueryResult result =
      open_bytes(std::move(file), device()).query("SELECT count(*), sum(x) FROM t GROUP BY x ORDER BY 1 DESC");
  const int64_t common = blocks * (block_rows - 1024);
  EXPECT_EQ(result.columns[0].integers.at(0), common);
  EXPECT_EQ(result.columns[1].integers.at(0), common * 1'000'000);
}

TEST_P(Tables, BuildsFromArrays) {
  const Array values = from_host(std::vector<std::int16_t>{3, -1, 3, 9, 3}, device());
  const Array weights = from_host(std::vector<float>{0.1F, 2, 0.25F, 8, 1}, device());
  const Array hidden = from_host(std::vector<bool>{false, false, false, false, true}, device());
  const Table table = Table::from_arrays({{"k", values}, {"w", weights, hidden}});
  EXPECT_EQ(table.device(), device());
  const QueryResult result = table.query("SELECT k, sum(w) FROM t GROUP BY k");
  EXPECT_THAT(result.columns[0].integers, testing::ElementsAre(-1, 3, 9));
  EXPECT_THAT(result.columns[1].floats, testing::ElementsAre(2, double{0.1F} + 0.25, 8));
  EXPECT_ERROR(Table::from_arrays({{"k", values}, {"m", reshape(values, {5, 1})}}), ShapeError, "'m' has shape (5, 1)");
  EXPECT_ERROR(Table::from_arrays({{"k", values}, {"k", values}}), ValueError, "two columns are named 'k'");
  EXPECT_ERROR(Table::from_arrays({{"k", values, values}}), ValueError, "must be booleans");
  EXPECT_ERROR(Table::from_arrays({{"k", from_host(std::vector{1UL << 63}, device())}}), ValueError,
               "does not fit in int64");
  EXPECT_ERROR(Table::from_arrays({}), ValueError, "from 1 to 16384 columns");
}

TEST_P(Tables, AnswersSeveralThreadsAtOnce) {
  const OracleQuery query = everything_of("mixed", {});
  const std::vector<std::string> expected = query.answer(short_blocks().columns);
  const Table table = open_bytes(short_blocks().file, device(), {.memory_bytes = 100 << 10});
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int k = 0; k < 4; ++k) threads.emplace_back([&] { EXPECT_TRUE(same_rows(table.query(query.sql()), expected)); });
}

TEST(TableQueries, AnIntegerSumOverflowsOnlyIfItsTotalDoes) {
  constexpr int64_t most = std::numeric_limits<int64_t>::max();
  const Table table =
      Table::from_columns({{"x", ColumnType::integer, {most, most, -most, 1, -most - 1}}}, Device::cpu());
  const auto sum = [&](const std::string& where) {
    return table.query("SELECT sum(x) FROM t WHERE " + where).columns[0].integers[0];
  };
  EXPECT_EQ(sum("x <> 1 AND x >= -9223372036854775807"), most);
  EXPECT_EQ(sum("x < -9223372036854775807"), -most - 1);
  EXPECT_ERROR(sum("x >= -9223372036854775807"), ValueError, "integer overflow: the sum of 'x'");
  EXPECT_ERROR(sum("x < 0"), ValueError, "integer overflow");
}

TEST(TableQueries, EmptyTable) {
  const Sample empty(0, 1000);
  check(empty, everything_of("price", {}), true);
  check(empty, everything_of("skewed", {"word"}), true);
  const Table table = open_bytes(empty.file, Device::cpu());
  EXPECT_EQ(table.query("SELECT * FROM t WHERE word = 1").columns.size(), empty.columns.size());
  EXPECT_EQ(table.column("day").shape(), Shape{0});
}

TEST(TableQueries, NullsNeedAFillAmongIntegers) {
  const Table table = Table::from_columns(
      {{"n", ColumnType::integer, {4, 0}, {}, {}, {0, 1}}, {"f", ColumnType::floating, {}, {4, 0}, {}, {0, 1}}},
      Device::cpu());
  EXPECT_ERROR(table.column("n"), ValueError, "'n' has 1 nulls, so it needs a fill value");
  EXPECT_ERROR(table.column("n", 0.5), ValueError, "cannot hold this fill value");
  EXPECT_BITS(table.column("n", -7), int64_t, 4, -7);
  EXPECT_BITS(table.column("f", -7), double, 4, -7);
  EXPECT_BITS(table.column("F"), double, 4, std::numeric_limits<double>::quiet_NaN());
  EXPECT_ERROR(table.dictionary("f"), ValueError, "not text");
}

}  // namespace
}  // namespace isobit::test
