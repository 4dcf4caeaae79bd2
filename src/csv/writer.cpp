#include "csv/writer.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <optional>

#include "base/float_mode.hpp"
#include "csv/decimals.hpp"
#include "csv/text_file.hpp"
#include "csv/times.hpp"
#include "csv/traits.hpp"

namespace isobit::csv {
namespace {

bool needs_quotes(std::string_view text) {
  // Other delimiters too, so that no reader takes one of them for the file's.
  const auto is_special = [](char c) {
    return c == ',' || c == '"' || c == '\n' || c == '\r' || c == ';' || c == '\t' || c == '|' || c == '\x1a';
  };
  return text.starts_with(' ') || text.ends_with(' ') || std::ranges::any_of(text, is_special);
}

bool looks_like_formula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && std::string_view("=+-@").find(text[first]) != std::string_view::npos;
}

void append_float(std::string& out, double value) {
  if (std::isnan(value)) {
    out += "nan";
    return;
  }
  // If the caller flushes subnormals, fmt would take one for zero.
  std::optional<StandardFloatMode> mode;
  if (std::fpclassify(value) != FP_NORMAL) mode.emplace();
  std::array<char, 32> room{};
  const std::string_view text(room.data(), fmt::format_to(room.data(), FMT_COMPILE("{}"), value));
  out += text;
  if (std::ranges::none_of(text, [](char c) { return c == '.' || c == 'e' || c == 'n'; })) out += ".0";
}

}  // namespace

void Writer::begin_field() {
  if (fields_in_row_++ == 0) {
    row_start_ = buffer_.size();
  } else {
    buffer_ += options_.delimiter;
  }
}

void Writer::write_text(std::string_view text, bool always_quote) {
  begin_field();
  row_has_value_ |= !text.empty();
  const bool quoted = always_quote || needs_quotes(text);
  if (quoted) buffer_ += '"';
  if (options_.guard_formulas && looks_like_formula(text)) {
    buffer_ += '\'';
    if (guarded_++ == 0) first_guarded_ = text;
  }
  for (std::size_t quote = 0; (quote = text.find('"')) != std::string_view::npos; text.remove_prefix(quote + 1)) {
    (buffer_ += text.substr(0, quote + 1)) += '"';
  }
  buffer_ += text;
  if (quoted) buffer_ += '"';
}

void Writer::name(std::string_view text) {
  // Quotes tell a reader that the line is not data, a comment or the start of another format.
  const std::vector<std::string> no_more_missing;
  const Traits traits = text.empty() ? trait::empty : Classifier(no_more_missing).classify_any(text);
  write_text(text, is_number(traits) || is_date(traits) || (traits & trait::marker) != 0 || text.starts_with('#') ||
                       starts_with_signature(text));
}

void Writer::text(std::string_view text) { write_text(text, false); }
void Writer::null() { begin_field(); }

void Writer::spelled(std::string_view value) {
  begin_field();
  row_has_value_ = true;
  buffer_ += value;
}

void Writer::held(std::int64_t value, ColumnType type, const ColumnDetail& detail) {
  if (type != ColumnType::integer) return spelled(held_text(value, type, detail));
  const fmt::format_int digits(value);
  spelled({digits.data(), digits.size()});
}

void Writer::floating(double value) {
  begin_field();
  row_has_value_ = true;
  append_float(buffer_, value);
}

void Writer::end_row() {
  if (fields_in_row_ > 0 && !row_has_value_) {
    // Bare delimiters would be a blank row, which readers skip.
    buffer_.insert(row_start_, "\"\"");
  } else if (fields_in_row_ == 1 && buffer_[row_start_] != '"' && buffer_.find(' ', row_start_) != std::string::npos) {
    // With no comma in sight, a space could be the delimiter.
    buffer_.insert(row_start_, 1, '"') += '"';
  }
  buffer_ += '\n';
  fields_in_row_ = 0;
  row_has_value_ = false;
}

std::string float_text(double value) {
  std::string text;
  append_float(text, value);
  return text;
}

std::string date_text(std::int64_t days) {
  // The calendar repeats every 400 years, which brings any day into the range of std::chrono.
  constexpr std::int64_t days_per_cycle = 146097;
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days % days_per_cycle))};
  const std::int64_t year = static_cast<int>(date.year()) + 400 * (days / days_per_cycle);
  const auto month = static_cast<unsigned>(date.month());
  const auto day = static_cast<unsigned>(date.day());
  const auto digit = [](unsigned value) { return static_cast<char>('0' + value); };
  // Padding takes fmt several times as long.
  std::string text = year >= 1000 ? fmt::format_int(year).str() : fmt::format("{:04}", year);
  return text.append({'-', digit(month / 10), digit(month % 10), '-', digit(day / 10), digit(day % 10)});
}

std::string held_text(std::int64_t value, ColumnType type, const ColumnDetail& detail) {
  if (type == ColumnType::date) return date_text(value);
  if (type == ColumnType::timestamp) return timestamp_text(value, detail.zone);
  if (type == ColumnType::boolean) return value != 0 ? "true" : "false";
  return Decimal{value, type == ColumnType::decimal ? detail.scale : 0}.text();
}

}  // namespace isobit::csv
