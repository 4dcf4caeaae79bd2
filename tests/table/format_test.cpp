#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <map>
#include <queue>
#include <set>
#include <sstream>

#include "support/checks.hpp"
#include "table/hostile.hpp"
#include "table/huffman.hpp"

namespace isobit::test {
namespace {

using std::int64_t;
using std::uint64_t;
using table::encode_columns;

const std::filesystem::path version_1_path = ISOBIT_TABLE_TESTS "/version_1.ibt";

std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

Table open_on_cpu(std::string bytes) { return table::open_bytes(std::move(bytes), Device::cpu()); }

/// By Huffman's own method: the total is the sum of all merged weights.
uint64_t optimal_bits(const std::vector<std::uint32_t>& counts) {
  std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>> weights(counts.begin(), counts.end());
  uint64_t bits = 0;
  while (weights.size() > 1) {
    const uint64_t lightest = weights.top();
    weights.pop();
    const uint64_t merged = lightest + weights.top();
    weights.pop();
    weights.push(merged);
    bits += merged;
  }
  return bits;
}

TEST(TableFormat, VersionOneOpensForEver) {
  const Table table = Table::open(version_1_path, Device::cpu());
  const std::vector<Column> columns = version_1_columns();
  const QueryResult all = table.query("SELECT * FROM t");
  EXPECT_TRUE(row_texts(all.columns) == row_texts(columns));
  std::set<std::string> encodings;
  for (std::size_t c = 0; c < columns.size(); ++c) {
    EXPECT_EQ(table.columns()[c].name, columns[c].name);
    EXPECT_EQ(table.columns()[c].type, columns[c].type);
    encodings.insert(table.columns()[c].encodings.begin(), table.columns()[c].encodings.end());
  }
  EXPECT_THAT(encodings, testing::ElementsAre("dictionary", "huffman", "packed", "raw"));
  EXPECT_TRUE(has_bits(table.column("two tiles"), columns[0].integers));
}

TEST(TableFormat, TheSameRowsGiveTheSameFile) {
  EXPECT_TRUE(encode_columns(version_1_columns(), version_1_block_rows) == contents_of(version_1_path));
}

TEST(TableFormat, EveryValueComesBackWhateverTheBlocks) {
  for (const auto& [rows, block_rows] : {std::pair(1, 1), {40, 1}, {33, 32}, {5000, 999}, {32769, 0}}) {
    const std::vector<Column> columns = sample_columns(rows);
    const QueryResult all = open_on_cpu(encode_columns(columns, block_rows)).query("SELECT * FROM t");
    EXPECT_TRUE(row_texts(all.columns) == row_texts(columns)) << rows;
  }
}

TEST(TableFormat, LengthsAreOptimalWithinTheirLimit) {
  std::vector<std::uint32_t> fibonacci{1, 1};
  while (fibonacci.size() < 16) fibonacci.push_back(fibonacci.back() + fibonacci.end()[-2]);
  EXPECT_EQ(table::coded_bits(fibonacci, table::limited_lengths(fibonacci, 15)), optimal_bits(fibonacci));
  for (int limit = 4; limit <= 15; ++limit) {
    const std::vector<std::uint8_t> lengths = table::limited_lengths(fibonacci, limit);
    EXPECT_TRUE(table::is_complete_code(lengths));
    EXPECT_EQ(std::ranges::max(lengths), limit);
  }
  // The only other complete code within 3 bits, with lengths 2, 2, 2, 3 and 3, takes 66 bits.
  EXPECT_THAT(table::limited_lengths(std::vector<std::uint32_t>{1, 16, 2, 8, 4}, 3),
              testing::ElementsAre(3, 1, 3, 3, 3));
}

TEST(TableFormat, LargeColumnsAreWithinFivePercentOfHuffman) {
  const auto unit = [](uint64_t word) { return static_cast<double>(word >> 11) * 0x1p-53; };
  const std::map<std::string, std::function<Cell(int64_t, uint64_t)>> distributions{
      {"geometric", [](int64_t, uint64_t word) { return int64_t{std::countr_zero(word)}; }},
      {"uniform", [](int64_t, uint64_t word) { return static_cast<int64_t>(word % 37); }},
      {"zipf", [&](int64_t, uint64_t word) { return static_cast<int64_t>(std::pow(1000, unit(word))); }},
      {"one common value",
       [](int64_t, uint64_t word) { return static_cast<int64_t>(word % 1000 == 0 ? word >> 55 : 0); }},
      {"long tail",
       [](int64_t, uint64_t word) {
         return word % 300 == 0 ? static_cast<int64_t>(word >> 55) : std::countr_zero(word >> 9);
       }},
      {"periodic", [](int64_t row, uint64_t word) { return static_cast<int64_t>(row % 32 == 0 ? word >> 56 : 0); }}};
  for (const auto& [name, make] : distributions) {
    const Column column = make_column(name, ColumnType::integer, 1 << 20, make);
    std::vector<std::uint32_t> counts(2048);
    for (const int64_t value : column.integers) ++counts.at(value);
    std::erase(counts, 0);
    const double ratio =
        8.0 * static_cast<double>(encode_columns({column}).size()) / static_cast<double>(optimal_bits(counts));
    RecordProperty(name, std::to_string(ratio));
    EXPECT_LT(ratio, 1.05) << name;
  }
}

TEST(TableFormat, EntropyIsThatOfTheValues) {
  const Table table = open_on_cpu(encode_columns(
      {{"x", ColumnType::integer, {5, 5, 5, 5, 1L << 50, 1L << 50, 7, 0}, {}, {}, {0, 0, 0, 0, 0, 0, 0, 1}}}));
  EXPECT_DOUBLE_EQ(table.entropy("x"), 1.75);
}

TEST(TableFormat, LongTextEndsABlockEarly) {
  const Column column{"x", ColumnType::text, {}, {}, std::vector<std::string>(9, std::string(8 << 20, 'a'))};
  EXPECT_EQ(Table::from_columns({column}, Device::cpu()).blocks(), 2);
}

TEST(TableFormat, RefusesAnyChangedByteAndAnyTruncationNamingTheBlock) {
  const std::string file = encode_columns(sample_columns(30), 10);
  const table::TableFile index(file);
  const std::size_t head_bytes = 12 + 12 * index.columns().size();
  for (std::size_t at = 1; at < file.size(); ++at) {
    std::size_t block = at + 20 >= file.size() ? 1 : 0;
    for (const table::BlockEntry& entry : index.blocks()) block += at + head_bytes >= entry.chunks[0].offset ? 1 : 0;
    const std::string place = block == 0 ? "header" : fmt::format("block {}", block);
    std::string changed = file;
    changed[at] = static_cast<char>(changed[at] ^ 1 << at % 8);
    EXPECT_ERROR(open_on_cpu(changed), IoError, place) << at;
    EXPECT_ERROR(open_on_cpu(file.substr(0, at)), IoError, place) << at;
  }
  EXPECT_ERROR(open_on_cpu(""), IoError, "empty");
  EXPECT_ERROR(open_on_cpu(file + "xy"), IoError, "2 bytes follow the end mark");

  const std::size_t second = index.blocks()[1].chunks[0].offset - head_bytes;
  const std::size_t third = index.blocks()[2].chunks[0].offset - head_bytes;
  EXPECT_ERROR(open_on_cpu(file.substr(0, second) + file.substr(third)), IoError, "block 2: its checksum is wrong");
}

TEST(TableFormat, NamesALaterVersion) {
  std::string file = encode_columns(sample_columns(1));
  file[8] = 3;
  reseal(file);
  EXPECT_ERROR(open_on_cpu(file), IoError, "has version 3 of the format; this Isobit reads versions 1 to 2");
}

TEST(TableFormat, TheHostRefusesHostileSymbolsToo) {
  std::vector<HostileFile> files = hostile_files(1000);
  files.pop_back();  // Scales matter only to sums.
  for (const HostileFile& file : files) {
    EXPECT_ERROR(open_on_cpu(file.bytes).query("SELECT x FROM t"), IoError,
                 "block 2, column 'x': its symbols contradict")
        << file.what;
  }
}

TEST(TableFormat, SavesWhatItOpenedAndNoticesALaterChange) {
  const std::filesystem::path path = std::filesystem::path(testing::TempDir()) / fmt::format("table_{}.ibt", getpid());
  Table::open(version_1_path, Device::cpu()).save(path);
  EXPECT_TRUE(contents_of(path) == contents_of(version_1_path));
  const Table table = Table::open(path, Device::cpu());
  std::fstream(path, std::ios::in | std::ios::out).seekp(1000).write("changed", 7);
  EXPECT_ERROR(table.query("SELECT sum(\"two tiles\") FROM t"), IoError,
               "block 1, column 'two tiles': its checksum is wrong");
  std::filesystem::remove(path);
}

TEST(TableFormat, RefusesColumnsThatItCannotHold) {
  const auto build = [](const std::vector<Column>& columns) { return Table::from_columns(columns, Device::cpu()); };
  EXPECT_ERROR(build({{"a", ColumnType::integer, {1, 2}}, {"b", ColumnType::integer, {1}}}), ValueError,
               "'b' has 1 values");
  EXPECT_ERROR(build({{"a", ColumnType::floating, {1, 2}}}), ValueError, "another type");
  EXPECT_ERROR(build({{"a", ColumnType::integer, {1, 2}, {}, {}, {0}}}), ValueError, "1 entries in `missing`");
  EXPECT_ERROR(build({{"a", ColumnType::date, {table::last_date + 1}}}), ValueError, "outside the years 0 to 9999");
  EXPECT_ERROR(build({{"", ColumnType::integer, {1}}}), ValueError, "needs a name");
  EXPECT_ERROR(build({{"a", ColumnType::boolean, {2}}}), ValueError, "a boolean other than 0 or 1");
  EXPECT_ERROR(build({{.name = "a", .type = ColumnType::decimal, .detail = {.scale = 19}}}), ValueError,
               "scale from 0 to 18");
}

TEST(TableFormat, EveryTypeComesBackThroughArrow) {
  std::vector<Column> columns = sample_columns(2500);
  for (const ColumnType type : {ColumnType::boolean, ColumnType::timestamp, ColumnType::decimal}) {
    columns.push_back(make_column(std::string(column_type_name(type)), type, 2500,
                                  [](int64_t, uint64_t word) { return static_cast<int64_t>(word % 2); }));
  }
  columns.end()[-2].detail.zone = "Asia/Tokyo";
  columns.back().detail.scale = 3;
  std::ranges::find(columns, ColumnType::text, &Column::type)->detail.dictionary = true;
  ArrowArrayStream stream{};
  open_on_cpu(encode_columns(columns, 1000)).to_arrow(&stream);
  to_arrow(std::make_shared<QueryResult>(Table::from_arrow(&stream, Device::cpu()).query("SELECT * FROM t")), &stream);
  const QueryResult all = Table::from_arrow(&stream, Device::cpu()).query("SELECT * FROM t");
  EXPECT_TRUE(encode_columns(all.columns) == encode_columns(columns));
  EXPECT_ERROR(Table::from_arrow(&stream), ValueError, "released already");

  Table::from_columns({{"a", ColumnType::text, {}, {}, {"\xff"}}}, Device::cpu()).to_arrow(&stream);
  EXPECT_ERROR(Table::from_arrow(&stream, Device::cpu()), IoError, "Arrow's text is UTF-8");
  EXPECT_EQ(stream.release, nullptr);
}

}  // namespace
}  // namespace isobit::test
