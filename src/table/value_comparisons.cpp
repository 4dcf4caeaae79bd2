// A comparison with a constant becomes a range of codes, so a scan compares no text, and no float with a literal.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/interrupt.hpp"
#include "io/printable.hpp"
#include "isobit/detail/text.hpp"
#include "isobit/error.hpp"
#include "table/bits.hpp"
#include "table/dialect.hpp"
#include "table/value.hpp"

namespace isobit::table {
namespace {

using namespace table_dialect;

constexpr CodeRange no_codes{1, 0};

/// The outcomes of a comparison whose sides have changed places.
int mirrored(int outcomes) {
  return (outcomes & (IB_EQUAL | IB_UNORDERED)) | ((outcomes & IB_LESS) != 0 ? int{IB_GREATER} : 0) |
         ((outcomes & IB_GREATER) != 0 ? int{IB_LESS} : 0);
}

template <class T>
int outcome_of(const T& a, const T& b) {
  return a < b ? IB_LESS : a == b ? IB_EQUAL : IB_GREATER;
}

/// A value of any type but text.
struct Keyed {
  ColumnType type;
  int scale;
  u64 key;

  [[nodiscard]] csv::Decimal decimal() const { return {key_integer(key), scale}; }
};

int compare_keyed(Keyed a, Keyed b) {
  if (a.type == ColumnType::floating && b.type == ColumnType::floating) return ib_compare_floats(a.key, b.key);
  if (a.type == ColumnType::floating) return mirrored(compare_keyed(b, a));
  if (b.type == ColumnType::floating) {
    return a.type == ColumnType::decimal ? ib_compare_floats(float_key(a.decimal().to_double()), b.key)
                                         : ib_compare_integer_with_float(a.key, b.key);
  }
  return outcome_of(__int128_t{key_integer(a.key)} * csv::power_of_ten(b.scale),
                    __int128_t{key_integer(b.key)} * csv::power_of_ten(a.scale));
}

template <class Outcome>
CodeRange codes_with(int outcomes, CodeRange domain, const Outcome& outcome) {
  const int least = outcomes & -outcomes;
  if (outcome(domain.second) < least || outcome(domain.first) > outcomes) return no_codes;
  CodeRange found = domain;
  for (u64 high = domain.second; found.first < high;) {
    const u64 middle = found.first + (high - found.first) / 2;
    if (outcome(middle) >= least) {
      high = middle;
    } else {
      found.first = middle + 1;
    }
  }
  for (u64 low = domain.first; low < found.second;) {
    const u64 middle = found.second - (found.second - low) / 2;
    if (outcome(middle) <= outcomes) {
      low = middle;
    } else {
      found.second = middle - 1;
    }
  }
  return found.first <= found.second ? found : no_codes;
}

void check_comparable(const Value& a, const Value& b) {
  const auto counts = [](const Value& value) { return value.is_number() || value.type() == ColumnType::boolean; };
  if (a.type() == b.type() || (counts(a) && counts(b)) || (a.is_time() && b.is_time())) return;
  std::string_view remedy = "use CAST";
  if (a.type() == ColumnType::text && b.is_time()) {
    remedy =
        "make it a date or a timestamp with --types when the CSV file is read, which names any value that is none, "
        "or leave out DATE to compare text";
  } else if (b.is_constant()) {
    remedy = a.is_time() ? "write a date as 'YYYY-MM-DD'"
             : a.type() == ColumnType::text
                 ? "write text in single quotes, or make it numbers with --types when the CSV file is read"
                 : "write a number without quotes";
  }
  throw ValueError(fmt::format("{} cannot be compared with {}; {}", a.description(), b.description(), remedy));
}

/// For each text, twice the number of lesser ones among the others, plus 1 if one is equal.
std::vector<u64> places_among(const Texts& texts, const Texts& others) {
  std::vector<u64> places;
  places.reserve(texts.size());
  auto other = others.begin();
  for (const std::string& text : texts) {
    while (other != others.end() && *other < text) ++other;
    places.push_back(2 * (other - others.begin()) + (other != others.end() && *other == text ? 1 : 0));
  }
  return places;
}

Term compare_integers(Term a, int outcomes, Term b) {
  if ((outcomes & IB_UNORDERED) != 0) return !equals(a, b);
  if (outcomes == IB_EQUAL) return equals(a, b);
  if ((outcomes & IB_LESS) != 0) std::swap(a, b);
  return (outcomes & IB_EQUAL) != 0 ? a >= b : a > b;
}

/// Floats are compared by their keys, which a device without float64 can do too.
Term compare_rows(const Value& a, int outcomes, const Value& b) {
  FormulaBuilder& builder = a.builder();
  if (a.type() == ColumnType::text)
    return compare_integers(builder.look_up(a.code, places_among(*a.codes.texts, *b.codes.texts)), outcomes,
                            b.code * 2 + 1);
  if (b.type() == ColumnType::floating) {
    const Term outcome = a.type() == ColumnType::integer
                             ? builder.call(FormulaHelper::compare_integer_with_float, a.number ^ INT64_MIN, b.code)
                             : builder.call(FormulaHelper::compare_floats, to_float(a).code, b.code);
    return (outcome & outcomes) > 0;
  }
  if (a.type() == ColumnType::floating) return compare_rows(b, mirrored(outcomes), a);
  if (!a.is_time()) {
    const int scale = std::max(a.scale(), b.scale());
    return compare_integers(to_decimal(a, scale).number, outcomes, to_decimal(b, scale).number);
  }
  std::array times{a, b};
  unify(times);
  return compare_integers(times[0].number, outcomes, times[1].number);
}

/// The pieces of a pattern of LIKE: a byte, or one of these two.
constexpr int any_character = -1;
constexpr int any_text = -2;

std::vector<int> read_pattern(std::string_view pattern, std::string_view escape, bool ignore_case) {
  std::vector<int> pieces;
  while (!pattern.empty()) {
    const bool is_escaped = !escape.empty() && pattern.starts_with(escape);
    if (is_escaped) pattern.remove_prefix(escape.size());
    if (pattern.empty()) throw ValueError("a pattern of LIKE must not end with its escape");
    const char c = pattern.front();
    pattern.remove_prefix(1);
    if (ignore_case && (c & 0x80) != 0)
      throw ValueError(fmt::format("ILIKE with a pattern beyond ASCII is not supported{}", duckdb_advice));
    const bool is_wild = !is_escaped && (c == '%' || c == '_');
    pieces.push_back(!is_wild ? static_cast<u8>(ignore_case ? to_lower(c) : c) : c == '%' ? any_text : any_character);
  }
  return pieces;
}

/// After a mismatch only the last '%' takes more, so the time is at most the product of the two lengths.
bool matches(std::string_view text, std::span<const int> pieces, bool ignore_case) {
  const auto after_character = [&](std::size_t at) {
    for (++at; at < text.size() && (text[at] & 0xc0) == 0x80;) ++at;
    return at;
  };
  std::size_t piece = 0;
  std::size_t resumed_piece = 0;
  for (std::size_t at = 0, resumed_at = 0; at < text.size();) {
    const int wanted = piece < pieces.size() ? pieces[piece++] : INT32_MAX;
    if (wanted == any_text) {
      resumed_piece = piece;
      resumed_at = at;
    } else if (wanted == any_character) {
      at = after_character(at);
    } else if (wanted == static_cast<u8>(ignore_case ? to_lower(text[at]) : text[at])) {
      ++at;
    } else if (resumed_piece > 0) {
      piece = resumed_piece;
      at = resumed_at = after_character(resumed_at);
    } else {
      return false;
    }
  }
  return std::ranges::all_of(pieces.subspan(piece), [](int rest) { return rest == any_text; });
}

}  // namespace

CodeRange matching_codes(const Value& value, int outcomes, const Value& constant) {
  const ColumnCodes& codes = value.codes;
  const Value other = read_like(constant, value);
  check_comparable(value, other);
  CodeRange domain{0, codes.highest_code};
  if (value.type() == ColumnType::text)
    return codes_with(outcomes, domain,
                      [&](u64 code) { return outcome_of((*codes.texts)[code], other.constant_text()); });
  if (value.is_time()) {
    // A date or a time without a zone is one on the value's own clocks.
    const i64 moment = to_timestamp(other, codes.detail.zone).least();
    const i64 unit = value.type() == ColumnType::date ? csv::microseconds_per_day : 1;
    return codes_with(outcomes, domain,
                      [&](u64 code) { return outcome_of(key_integer(codes.base + code) * unit, moment); });
  }
  const Keyed target{other.type(), other.scale(), other.codes.base + other.code.known().value_or(0)};
  if (value.type() == ColumnType::floating) domain = {float_key(-HUGE_VAL), float_key(HUGE_VAL)};
  return codes_with(outcomes, domain,
                    [&](u64 code) { return compare_keyed({value.type(), value.scale(), codes.base + code}, target); });
}

Term has_code_in(const Value& value, std::vector<CodeRange> ranges) {
  std::erase(ranges, no_codes);
  std::ranges::sort(ranges);
  std::vector<u64> bounds;
  for (const auto& [low, high] : ranges) {
    if (!bounds.empty() && (low <= bounds.back() || low - 1 == bounds.back())) {
      bounds.back() = std::max(bounds.back(), high);
    } else {
      bounds.insert(bounds.end(), {low, high});
    }
  }
  // Kept as a step, so that the kernel does not depend on the literal.
  if (bounds.empty()) bounds = {no_codes.first, no_codes.second};
  return value.builder().in_ranges(value.code, std::move(bounds), bits_for(value.codes.highest_code) <= 32);
}

Value compare(const Value& left, int outcomes, const Value& right) {
  if (!left.codes.has_values || !right.codes.has_values)
    return null_value(left.builder(), ColumnCodes(ColumnType::boolean));
  if (left.is_constant() && (!right.is_constant() || (left.type() == ColumnType::text && right.type() != left.type())))
    return compare(right, mirrored(outcomes), left);
  if (!right.is_constant()) {
    check_comparable(left, right);
    return boolean_value(compare_rows(left, outcomes, right), left.null | right.null);
  }
  const bool is_unequal = (outcomes & IB_UNORDERED) != 0;
  const Term found = has_code_in(left, {matching_codes(left, is_unequal ? int{IB_EQUAL} : outcomes, right)});
  return boolean_value(is_unequal ? !found : found, left.null);
}

Value like(const Value& text, const Value& pattern, const Value* escape, bool ignore_case) {
  const Value subject = required(text, text.type() == ColumnType::text, ColumnType::text, "text");
  if (!pattern.codes.has_values) return null_value(text.builder(), ColumnCodes(ColumnType::boolean));
  for (const Value* part : {&pattern, escape}) {
    if (part != nullptr && (part->type() != ColumnType::text || !part->is_constant()))
      throw ValueError(fmt::format("LIKE needs text in single quotes, not {}", part->description()));
  }
  const std::vector<int> pieces =
      read_pattern(pattern.constant_text(), escape != nullptr ? escape->constant_text() : "", ignore_case);
  std::vector<CodeRange> found;
  for (u64 code = 0; code < subject.codes.texts->size(); ++code) {
    poll_interrupt();
    if (matches((*subject.codes.texts)[code], pieces, ignore_case)) found.emplace_back(code, code);
  }
  return boolean_value(has_code_in(subject, std::move(found)), subject.null);
}

}  // namespace isobit::table
