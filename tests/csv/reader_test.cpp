#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <cfenv>
#include <cmath>
#include <fstream>
#include <random>

#include "csv/whole_table.hpp"
#include "isobit/error.hpp"

namespace isobit::csv {
namespace {

using enum ColumnType;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Cell number(double value) { return std::bit_cast<std::int64_t>(value); }
Cell whole(std::int64_t value) { return value; }

std::vector<Cell> column_of(const WholeTable& table, std::size_t column) {
  std::vector<Cell> cells;
  cells.reserve(table.rows.size());
  for (const std::vector<Cell>& row : table.rows) cells.push_back(row.at(column));
  return cells;
}

std::string numbered_rows(int count) {
  std::string content = "id,note\r\n";
  for (int row = 0; row < count; ++row) content += fmt::format("{0},\"a \"\"{0}\"\",\r\nb\"\r\n", row);
  return content;
}

TEST(CsvReader, ReadsEachType) {
  const WholeTable table = read_whole(
      "n,x,day,code,word\n"
      "-9223372036854775808,1.5,1970-01-02,007,None\n"
      "NA,null,N/A,,NA\n"
      "+12, -0 ,1969-12-31,12,\" 5\"\" \"\n");
  EXPECT_THAT(table.types, ElementsAre(integer, floating, date, text, text));
  EXPECT_THAT(table.rows, ElementsAre(ElementsAre(whole(INT64_MIN), number(1.5), whole(1), Cell("007"), Cell("None")),
                                      ElementsAre(Cell(), Cell(), Cell(), Cell(), Cell("NA")),
                                      ElementsAre(whole(12), number(-0.0), whole(-1), Cell("12"), Cell(" 5\" "))));
}

TEST(CsvReader, ReadsEachSpellingOfADate) {
  for (const char* day : {"2024-01-31", "2024/1/31", "2024.01.31", "31/01/2024", "1/31/2024", "31.01.2024", "31-1-2024",
                          "31 Jan 2024", "31-JAN-2024", "January 31, 2024", "Jan 31 2024"}) {
    const WholeTable table = read_whole(fmt::format("n;day\n1;{}\n", day));
    EXPECT_EQ(table.types[1], date) << day;
    EXPECT_EQ(table.rows[0][1], whole(19753)) << day;
  }
  for (const char* other : {"2023-02-29", "2024-13-01", "1/2/24", "2024.1.3", "2024-01-31T24:00", "31 Foo 2024"}) {
    EXPECT_EQ(read_whole(fmt::format("n;day\n1;{}\n", other)).rows[0][1], Cell(other));
  }
}

TEST(CsvReader, ReadsEachSpellingOfATimestamp) {
  for (const char* time : {"2024-01-31T18:30", "31.01.2024 18:30:00.000000000", "Jan 31, 2024 6:30 PM",
                           "Jan 31 2024 18:30:00 UTC", "2024-01-31 20:00+0130", "2024-01-31T16:30-02"}) {
    EXPECT_EQ(read_whole(fmt::format("n;at\n1;{}\n", time)).rows[0][1], whole(1'706'725'800'000'000)) << time;
  }
  for (const char* other : {"2024-01-31 18:30:00.0000001", "2024-01-31 13:00 PM", "2024-01-31 18:30 CET"}) {
    EXPECT_EQ(read_whole(fmt::format("n;at\n1;{}\n", other)).rows[0][1], Cell(other));
  }
}

TEST(CsvReader, TakesTheOrderOfDatesFromTheFileOrTheCaller) {
  const Cell second_of_january = whole(19724);
  const Cell first_of_february = whole(19754);
  EXPECT_EQ(read_whole("a\n01/02/2024\n13/02/2024\n").rows[0][0], first_of_february);
  EXPECT_EQ(read_whole("a,b\n01/02/2024,02/13/2024\n").rows[0][0], second_of_january);
  EXPECT_EQ(read_whole("a\n01.02.2024\n").rows[0][0], first_of_february);
  EXPECT_EQ(read_whole("a\n01/02/2024\n", {.date_order = DateOrder::month_first}).rows[0][0], second_of_january);
  EXPECT_THAT([] { read_whole("a\n01/01/2024\n01/02/2024\n"); },
              ThrowsMessage<IoError>(AllOf(HasSubstr("line 3"), HasSubstr("--date-order"))));
  EXPECT_THAT(read_whole("a\n13/01/2024\n01/13/2024\n").types, ElementsAre(text));
}

TEST(CsvReader, KeepsLineBreaksQuotesAndOtherEncodingsInText) {
  EXPECT_THAT(column_of(read_whole("a,b\r\n\"x\r\ny\",1\r\n5\" disk,2\r\n  padded  ,3"), 0),
              ElementsAre(Cell("x\r\ny"), Cell("5\" disk"), Cell("padded")));
  EXPECT_EQ(read_whole("a\tb\n\"x\t1\n", {.quotes = false}).rows[0][0], Cell("\"x"));
  EXPECT_EQ(read_whole("a,b\n\x80 caf\xe9,1\n", {.encoding = "windows-1252"}).rows[0][0], Cell("€ café"));
  EXPECT_EQ(read_whole("a,b\n\xc4\xe0,1\n", {.encoding = "windows-1251"}).rows[0][0], Cell("Да"));
}

TEST(CsvReader, ReadsBackslashEscapesHoweverTheWorkIsDivided) {
  const std::string content =
      "a,n\n"
      R"("x\",)"
      "\n"
      R"(y",1)"
      "\n"
      R"("C:\dir""\\",2)"
      "\n";
  for (const std::size_t chunk_bytes : {1, 5, 1000}) {
    EXPECT_THAT(column_of(read_whole(content, {.backslash_escapes = true}, {1, chunk_bytes}), 0),
                ElementsAre(Cell("x\",\ny"), Cell("C:\\dir\"\\")));
  }
}

TEST(CsvReader, ShowsNotesUnlessTheCallerTakesThem) {
  const auto shown = [](const CsvOptions& options) {
    testing::internal::CaptureStderr();
    read_whole("Title\na,b\n1,2\n", options);
    return testing::internal::GetCapturedStderr();
  };
  EXPECT_THAT(shown({}), HasSubstr("skipped line 1 as a title"));
  std::string taken;
  EXPECT_EQ(shown({.on_note = [&](std::string_view note) { taken = note; }}), "");
  EXPECT_THAT(taken, HasSubstr("skipped line 1 as a title"));
}

TEST(CsvReader, GivesTheSameRowsHoweverTheWorkIsDivided) {
  const std::string content = numbered_rows(300);
  for (const Division division : {Division{1, 1}, {3, 7}, {2, 100}, {4, 1 << 20}}) {
    const WholeTable table = read_whole(content, {}, division);
    ASSERT_EQ(table.rows.size(), 300);
    for (int row = 0; row < 300; ++row) {
      ASSERT_THAT(table.rows[row], ElementsAre(whole(row), Cell(fmt::format("a \"{}\",\r\nb", row))));
    }
    EXPECT_THAT([&] { read_whole(content + "1,2,3\r\n" + content + "4\r\n", {}, division); },
                ThrowsMessage<IoError>(HasSubstr("line 602 has 3 fields")));
  }
}

TEST(CsvReader, SettlesTypesBeforeTheFirstBatchAndCanStartAgain) {
  const MemoryFile file(numbered_rows(5000) + "0.5,last\r\n");
  Reader reader(file.path(), {}, {}, {2, 1000});
  EXPECT_EQ(reader.schema().columns[0].type, floating);
  for (int pass = 0; pass < 2; ++pass) {
    std::int64_t rows = 0;
    reader.read(
        [&](const Batch& batch) {
          ASSERT_EQ(batch.columns.size(), 1);
          EXPECT_EQ(batch.first_row, rows);
          EXPECT_EQ(batch.columns[0].floats.at(0), rows == 5000 ? 0.5 : static_cast<double>(rows));
          rows += static_cast<std::int64_t>(batch.rows);
        },
        {.columns = std::vector<std::size_t>{0}});
    EXPECT_EQ(rows, 5001);
    EXPECT_THAT([&] { reader.read([](const Batch&) { throw IoError("mine"); }); },
                ThrowsMessage<IoError>(testing::StrEq("mine")));
  }
}

TEST(CsvReader, NoticesAFileThatChangesBetweenPasses) {
  const MemoryFile file("a\n1\n2\n");
  Reader reader(file.path());
  std::ofstream(file.path(), std::ios::app) << "3\n";
  EXPECT_EQ(read_whole(reader).rows.size(), 2);
  std::ofstream(file.path()) << "a\n1\nx\n";
  EXPECT_THAT([&] { read_whole(reader); }, ThrowsMessage<IoError>(HasSubstr("changed")));
  std::ofstream(file.path()) << "a\n";
  EXPECT_THAT([&] { read_whole(reader); }, ThrowsMessage<IoError>(HasSubstr("truncated")));
}

TEST(CsvStats, IgnoresTheCallersRoundingMode) {
  const MemoryFile file("x,n\n0.1,9007199254740993\n0.3,9007199254740993\ninf,\n");
  std::fesetround(FE_UPWARD);
  const CsvStats stats = csv_stats(file.path(), {}, 2);
  const Array narrow = load_csv_column(file.path(), "n", {}, DType::f32, Device::cpu());
  const Array wide = load_csv_column(file.path(), "X", {}, {}, Device::cpu());
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(stats.columns[1].mean, 0x1p53);
  EXPECT_EQ(stats.columns[1].integer_sum, "18014398509481986");
  EXPECT_THAT(stats.columns[0].histogram, ElementsAre(1, 1));
  EXPECT_THAT(stats.columns[1].histogram, ElementsAre(2, 0));
  EXPECT_EQ(narrow.to_vector<float>()[0], 0x1p53F);
  EXPECT_THAT(wide.to_vector<double>(), ElementsAre(0.1, 0.3, INFINITY));
}

TEST(CsvWriter, SpellsFieldsPlainly) {
  const WholeTable table{{"a", "2024", "c,d", "e"},
                         {integer, floating, date, text},
                         {{whole(-3), number(3), whole(19753), Cell("say \"hi\"")},
                          {{}, {}, {}, {}},
                          {{}, number(1e16), {}, Cell("=1+1")}}};
  const std::string plain = "a,\"2024\",\"c,d\",e\n-3,3.0,2024-01-31,\"say \"\"hi\"\"\"\n\"\",,,\n,1e+16,,";
  EXPECT_EQ(write_whole(table), plain + "=1+1\n");
  EXPECT_EQ(write_whole(table, {.guard_formulas = true}), plain + "'=1+1\n");
}

TEST(CsvWriter, WritesWhatReadsBack) {
  constexpr std::array words{"NA",  "None", "007", "a b",  "Room 12", " x ", "a;b",   "a\tb",
                             "a|b", "a,b",  "\"",  "a\nb", "#x",      "é",   "sep=;", "Total"};
  constexpr std::array names{"x",   "2019", "2020",  "#n", "a b",    "NA",      "1.5",   "2024-01-01",
                             "a;b", "a,b",  "sep=;", "-",  "%PDF-A", "BZh91AY", "PK\3\4"};
  std::mt19937_64 random(1);
  const auto draw = [&](ColumnType type) -> Cell {
    if (type == text) return words.at(random() % words.size());
    if (type == date) return whole(static_cast<std::int64_t>(random() % 3652425) - 719528);
    if (type == integer) return whole(static_cast<std::int64_t>(random()) >> random() % 64);
    const double value =
        random() % 2 == 0 ? std::bit_cast<double>(random()) : static_cast<double>(random() % 9000) / 1000;
    return number(std::isnan(value) ? -INFINITY : value);
  };
  for (int trial = 0; trial < 3000; ++trial) {
    WholeTable table;
    table.rows.resize(1 + random() % 5);
    for (std::size_t width = 1 + random() % 4, first = random() % names.size(); table.names.size() < width;) {
      table.names.emplace_back(names.at((first + table.names.size()) % names.size()));
      const auto type = table.types.emplace_back(static_cast<ColumnType>(random() % 4));
      for (std::vector<Cell>& row : table.rows) row.push_back(random() % 4 == 0 ? Cell() : draw(type));
      // Each column needs one value that shows its type.
      table.rows[random() % table.rows.size()].back() = type == text ? Cell("word") : draw(type);
    }
    const std::string content = write_whole(table);
    WholeTable back;
    ASSERT_NO_THROW(back = read_whole(content, {.keep_totals = true, .on_note = {}})) << content;
    ASSERT_TRUE(back == table) << content;
  }
}

}  // namespace
}  // namespace isobit::csv
