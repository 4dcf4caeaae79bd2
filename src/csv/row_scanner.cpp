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

/// A bit for each of `Bytes` bytes, set for a line end, `a` or `b`.
template <int Bytes>
std::uint64_t stop_bits(const char* at, char a, char b) {
  std::uint64_t bits = 0;
#if defined(__SSE2__)
  for (int offset = 0; offset < Bytes; offset += sizeof(__m128i)) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at + offset));
    const auto is = [&](char c) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c)); };
    const int stops = _mm_movemask_epi8(_mm_or_si128(_mm_or_si128(is(a), is(b)), _mm_or_si128(is('\n'), is('\r'))));
    bits |= static_cast<std::uint64_t>(stops) << offset;
  }
#else
  for (int i = 0; i < Bytes; ++i)
    bits |= static_cast<std::uint64_t>(at[i] == a || at[i] == b || is_line_end(at[i])) << i;
#endif
  return bits;
}

/// The first line end, `a` or `b`.
const char* find_stop(const char* at, char a, char b) {
  for (;; at += 16) {
    if (const std::uint64_t bits = stop_bits<16>(at, a, b)) return at + std::countr_zero(bits);
  }
}

/// Could be padding, a quote or a line end.
bool needs_care(char c) { return static_cast<unsigned char>(c) <= '"'; }

[[noreturn]] void refuse_quotes(const std::string& problem, std::string_view field, std::int64_t line, Syntax syntax) {
  std::string_view advice = escape_advice(field, syntax);
  if (advice.empty())
    advice = R"(; write a quote inside a field as "", or pass --no-quotes if '"' is an ordinary character)";
  throw RowError(line, problem + std::string(advice));
}

[[noreturn]] void refuse_open_quote(std::string_view rest, std::int64_t line, Syntax syntax) {
  std::string problem = "opens a quote that is not closed";
  if (rest.size() > max_csv_field_bytes) {
    problem += fmt::format(" within the limit of {} MiB for a field", max_csv_field_bytes >> 20);
  }
  refuse_quotes(problem, rest, line, syntax);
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
  for (; has_escapes && !rest.empty(); rest.remove_prefix(1)) {
    if (rest.starts_with('"') || rest.starts_with("\\\"") || rest.starts_with("\\\\")) rest.remove_prefix(1);
    out += rest.front();
  }
  for (std::size_t quote = 0; quoted && (quote = rest.find('"')) != std::string_view::npos;) {
    out += rest.substr(0, quote + 1);
    rest.remove_prefix(quote + 2);
  }
  out += rest;
}

std::string_view escape_advice(std::string_view text, Syntax syntax) {
  const bool helps = syntax.quotes && !syntax.backslash_escapes && text.find("\\\"") != std::string_view::npos;
  return helps ? R"(; if \" stands for a quote inside a field, pass --backslash-escapes)" : "";
}

void RowError::report(std::int64_t first_line) const {
  throw IoError(fmt::format("line {} {}", first_line + line, what()));
}

bool RowScanner::next() {
  if (next_ >= end_) return false;
  line_ = lines_read_;
  const char* row_end = syntax_.delimiter == ' ' ? scan_spaced(next_) : scan_delimited(next_);
  row_ = {next_, row_end};
  if (row_.size() > max_csv_field_bytes) check_limits();
  next_ = row_end + (row_end[0] == '\r' && row_end[1] == '\n' ? 2 : 1);
  ++lines_read_;
  return true;
}

// The stops of 64 bytes are found at once, so that finding a field's end need not wait for the field before it.
const char* RowScanner::scan_delimited(const char* at) {
  const char delimiter = syntax_.delimiter;
  const char* block = at;
  std::uint64_t stops = stop_bits<64>(block, delimiter, '\n');
  Field* field = fields_.data();
  const Field* room_end = field + fields_.size();
  for (;; ++field) {
    if (field == room_end) [[unlikely]] {
      field = make_room();
      room_end = fields_.data() + fields_.size();
    }
    while (stops == 0) stops = stop_bits<64>(block += 64, delimiter, '\n');
    const char* stop = block + std::countr_zero(stops);
    stops &= stops - 1;
    *field = {{at, stop}, false};
    if (at != stop && (needs_care(*at) || needs_care(stop[-1]))) {
      if (const char* true_stop = scan_field(at, *field); true_stop != stop) {
        block = stop = true_stop;
        stops = stop_bits<64>(block, delimiter, '\n') & ~std::uint64_t{1};
      }
    }
    if (*stop != delimiter) {
      count_ = static_cast<std::size_t>(field + 1 - fields_.data());
      return stop;
    }
    at = stop + 1;
  }
}

const char* RowScanner::scan_spaced(const char* at) {
  for (count_ = 0;;) {
    while (syntax_.is_padding(*at)) ++at;
    if (count_ > 0 && is_line_end(*at)) return at;
    if (count_ == fields_.size()) make_room();
    at = scan_field(at, fields_[count_++]);
  }
}

/// Returns the delimiter or line end after the field.
const char* RowScanner::scan_field(const char* at, Field& field) {
  while (syntax_.is_padding(*at)) ++at;
  if (*at == '"' && syntax_.quotes) return scan_quoted(at + 1, field);
  const char* stop = find_stop(at, syntax_.delimiter, syntax_.delimiter == ' ' ? '\t' : '\n');
  const char* end = stop;
  while (end > at && syntax_.is_padding(end[-1])) --end;
  field = {{at, end}, false};
  return stop;
}

const char* RowScanner::scan_quoted(const char* at, Field& field) {
  const char* begin = at;
  const std::int64_t first_line = lines_read_;
  const char escape = syntax_.backslash_escapes ? '\\' : '"';
  bool has_escapes = false;
  for (;; ++at) {
    at = find_stop(at, '"', escape);
    if (at >= end_) refuse_open_quote({begin, end_}, first_line, syntax_);
    if (*at == '"') {
      if (*++at != '"') break;
    } else if (*at == '\\') {
      has_escapes = true;
      if (at[1] == '"' || at[1] == '\\') ++at;
    } else {
      lines_read_ += *at == '\n' && at[-1] == '\r' ? 0 : 1;
    }
  }
  field = {{begin, at - 1}, true, has_escapes};
  while (syntax_.delimiter != ' ' && syntax_.is_padding(*at)) ++at;
  if (*at != syntax_.delimiter && !is_line_end(*at) && !syntax_.is_padding(*at)) {
    refuse_quotes("has a quoted field that goes on after its closing quote", {begin, at}, first_line, syntax_);
  }
  return at;
}

/// Returns the first new field.
Field* RowScanner::make_room() {
  if (fields_.size() == max_csv_columns) {
    throw RowError(line_, fmt::format("is over the limit of {} columns", max_csv_columns), true);
  }
  const std::size_t used = fields_.size();
  fields_.resize(std::min(2 * used + 16, max_csv_columns));
  return &fields_[used];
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
