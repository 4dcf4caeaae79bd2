#include "csv/row_scanner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "isobit/csv.hpp"
#include "isobit/error.hpp"

namespace isobit::csv {
namespace {

/// The first line end, `a` or `b`.
inline const char* find_stop(const char* at, char a, char b) {
#if defined(__SSE2__)
  for (;; at += sizeof(__m128i)) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
    const auto is = [&](char c) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c)); };
    const int stops = _mm_movemask_epi8(_mm_or_si128(_mm_or_si128(is(a), is(b)), _mm_or_si128(is('\n'), is('\r'))));
    if (stops != 0) return at + std::countr_zero(static_cast<unsigned>(stops));
  }
#else
  while (*at != a && *at != b && !is_line_end(*at)) ++at;
  return at;
#endif
}

}  // namespace

std::int64_t count_line_ends(std::string_view text) {
  std::int64_t count = 0;
  char previous = 0;
  for (const char c : text) {
    count += c == '\r' || (c == '\n' && previous != '\r') ? 1 : 0;
    previous = c;
  }
  return count;
}

void Field::append_to(std::string& out) const {
  std::string_view rest = text;
  for (std::size_t quote = 0; quoted && (quote = rest.find('"')) != std::string_view::npos;) {
    out += rest.substr(0, quote + 1);
    rest.remove_prefix(quote + 2);
  }
  out += rest;
}

void RowError::report(std::int64_t first_line) const {
  throw IoError(fmt::format("line {} {}", first_line + line, what()));
}

bool RowScanner::next() {
  if (next_ >= end_) return false;
  line_ = lines_read_;
  const char* row_end = syntax_.delimiter == ' ' ? scan_fields<true>(next_) : scan_fields<false>(next_);
  row_ = {next_, row_end};
  if (row_.size() > max_csv_field_bytes) check_limits();
  next_ = row_end + (row_end[0] == '\r' && row_end[1] == '\n' ? 2 : 1);
  ++lines_read_;
  return true;
}

template <bool SplitsAtSpaces>
const char* RowScanner::scan_fields(const char* at) {
  const Syntax syntax = syntax_;
  for (std::size_t count = 0;; ++at) {
    while (syntax.is_padding(*at)) ++at;
    if (SplitsAtSpaces && count > 0 && is_line_end(*at)) return at;
    if (count == fields_.size()) make_room();
    Field& field = fields_[count++];
    count_ = count;
    if (*at == '"' && syntax.quotes) {
      at = scan_quoted(at + 1, field);
    } else {
      const char* begin = at;
      at = find_stop(at, syntax.delimiter, SplitsAtSpaces ? '\t' : '\n');
      const char* end = at;
      while (end > begin && syntax.is_padding(end[-1])) --end;
      field = {{begin, end}, false};
    }
    if (is_line_end(*at)) return at;
  }
}

/// Returns the delimiter or line end after the field.
const char* RowScanner::scan_quoted(const char* at, Field& field) {
  const char* begin = at;
  const std::int64_t first_line = lines_read_;
  for (;; ++at) {
    at = find_stop(at, '"', '"');
    if (at >= end_) {
      throw RowError(first_line,
                     fmt::format("opens a quote that is not closed{}; if '\"' is an ordinary character "
                                 "here, pass --no-quotes",
                                 end_ - begin > std::ptrdiff_t{max_csv_field_bytes}
                                     ? fmt::format(" within the limit of {} MiB for a field", max_csv_field_bytes >> 20)
                                     : ""));
    }
    if (*at != '"') {
      lines_read_ += *at == '\n' && at[-1] == '\r' ? 0 : 1;
    } else if (*++at != '"') {
      break;
    }
  }
  field = {{begin, at - 1}, true};
  while (syntax_.delimiter != ' ' && syntax_.is_padding(*at)) ++at;
  if (*at != syntax_.delimiter && !is_line_end(*at) && !syntax_.is_padding(*at)) {
    throw RowError(first_line,
                   "has a quoted field that goes on after its closing quote; write a quote inside a field as \"\", or "
                   "pass --no-quotes if '\"' is an ordinary character here");
  }
  return at;
}

void RowScanner::make_room() {
  if (fields_.size() == max_csv_columns) {
    throw RowError(line_, fmt::format("is over the limit of {} columns", max_csv_columns), true);
  }
  fields_.resize(std::min(2 * fields_.size() + 16, max_csv_columns));
}

void RowScanner::check_limits() const {
  if (std::ranges::any_of(fields(), [](const Field& field) { return field.text.size() > max_csv_field_bytes; })) {
    throw RowError(line_, fmt::format("has a field over the limit of {} MiB", max_csv_field_bytes >> 20));
  }
  if (row_.size() > max_csv_row_bytes) {
    throw RowError(line_, fmt::format("is over the limit of {} MiB for a row", max_csv_row_bytes >> 20));
  }
}

bool RowScanner::is_blank() const {
  return std::ranges::all_of(fields(), [](const Field& field) { return field.text.empty() && !field.quoted; });
}

}  // namespace isobit::csv
