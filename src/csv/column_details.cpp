#include "csv/column_details.hpp"

#include <fmt/format.h>

#include <limits>

#include "csv/decimals.hpp"
#include "csv/times.hpp"
#include "io/printable.hpp"
#include "isobit/error.hpp"

namespace isobit::csv {

void DetailFinder::add(std::string_view text) {
  if (misfit_ || marker_traits(text) != 0) return;
  if (plan_.column.type == ColumnType::timestamp) {
    std::string_view date = text;
    const std::optional<int> offset = take_time(date).value_or(TimeOfDay()).offset;
    if (!offset) misfit_ = text;
    offsets_differ_ |= offset_ && offset != offset_;
    offset_ = offset;
    return;
  }
  const std::optional<Decimal> number =
      respell_number(text, plan_.decimal, plain_) ? read_decimal(plain_) : std::nullopt;
  if (!number) {
    misfit_ = text;
    return;
  }
  scale_ = std::max(scale_, number->scale);
  const __int128_t size = __int128_t{magnitude_of(number->units)} * power_of_ten(max_decimal_scale - number->scale);
  if (size <= largest_) return;
  largest_ = size;
  largest_text_ = text;
}

void DetailFinder::finish_decimals() {
  plan_.column.detail.scale = scale_;
  if (!misfit_ && largest_ / power_of_ten(max_decimal_scale - scale_) <= std::numeric_limits<std::int64_t>::max())
    return;
  throw IoError(fmt::format("column {} cannot have the type decimal, which holds 18 digits: it has {}{}",
                            excerpt(plan_.column.name), excerpt(misfit_.value_or(largest_text_)),
                            misfit_ ? "" : fmt::format(", and numbers with {} places", scale_)));
}

void DetailFinder::finish(const ColumnEvidence& column, Notes& notes) {
  if (plan_.column.type == ColumnType::decimal) return finish_decimals();
  if (!misfit_ && (plan_.is_demanded || !offsets_differ_)) {
    plan_.column.detail.zone = zone_name(offsets_differ_ ? 0 : offset_.value_or(0));
    return;
  }
  const std::string name = excerpt(plan_.column.name);
  plan_.why_text = misfit_ ? fmt::format("{}, but {} has no offset from UTC",
                                         column.first_with(trait::offset).describe(), excerpt(*misfit_))
                           : fmt::format("its times have different offsets; to read them in UTC, pass --types {}",
                                         excerpt(plan_.column.name + "=timestamp"));
  if (plan_.is_demanded)
    throw IoError(fmt::format("column {} cannot have the type timestamp: {}", name, plan_.why_text));
  notes.push_back(fmt::format("column {} is text, because {}", name, plan_.why_text));
  plan_.column.type = ColumnType::text;
  plan_.column.missing = column.empties;
  plan_.ambiguity.clear();
}

}  // namespace isobit::csv
