#include "csv/column_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "io/printable.hpp"
#include "isobit/error.hpp"

namespace isobit::csv {
namespace {

/// The traits that matter under one decimal mark.
struct DecimalReading {
  char mark;
  Traits misfit;
  Traits fraction;
  Traits grouped;
};
constexpr DecimalReading with_point{'.', trait::not_point_number, trait::point_fraction, trait::point_grouped};
constexpr DecimalReading with_comma{',', trait::not_comma_number, trait::comma_fraction, trait::comma_grouped};

std::size_t count_columns(const Layout& layout, const Survey& survey) {
  std::size_t count = layout.width;
  for (; count > 1; --count) {
    const ColumnEvidence& last = survey.columns[count - 1];
    if (count <= layout.names.size() && !layout.names[count - 1].empty()) break;
    if (!last.has(~trait::empty)) continue;
    if (layout.names.empty() || count <= layout.names.size()) break;
    throw IoError(fmt::format("{} in field {}, but the header on line {} has {}",
                              last.first_with(~trait::empty).describe(), count, layout.model_line,
                              layout.names.size()));
  }
  return count;
}

void name_columns(const Layout& layout, std::vector<ColumnPlan>& plans, Notes& notes) {
  std::set<std::string> taken(layout.names.begin(), layout.names.end());
  std::map<std::string, int> uses;
  for (std::size_t i = 0; i < plans.size(); ++i) {
    const bool named = i < layout.names.size() && !layout.names[i].empty();
    const std::string stem = named ? layout.names[i] : fmt::format("column{}", i + 1);
    std::string name = stem;
    if (named ? uses.contains(stem) : taken.contains(stem)) {
      int& suffix = uses.try_emplace(stem, 1).first->second;
      while (taken.contains(name)) name = fmt::format("{}_{}", stem, ++suffix);
      if (named)
        notes.push_back(
            fmt::format("column {} repeats the name {}, and is called {}", i + 1, excerpt(stem), excerpt(name)));
    }
    if (named) uses.try_emplace(stem, 1);
    taken.insert(name);
    plans[i].column.name = std::move(name);
  }
}

/// Decides each column's type from its own values, and where those allow two readings, from the other columns'.
class Planner {
 public:
  Planner(const Layout& layout, const Survey& survey, const CsvOptions& options, Notes& notes)
      : layout_(layout), survey_(survey), options_(options), notes_(notes) {
    for (const ColumnEvidence& column : survey.columns) {
      if (is_date(column.traits)) excluded_ |= column.traits & trait::not_date;
      if (is_mostly_numbers(column)) has_comma_number_ |= std::ranges::any_of(column.witnesses, needs_decimal_comma);
      if (!is_number(column.traits) || column.has(trait::leading_zero)) continue;
      if (column.has(trait::not_comma_number) && column.has(trait::point_fraction))
        excluded_ |= trait::not_comma_number;
      if (column.has(trait::not_point_number) && column.has(trait::comma_fraction))
        excluded_ |= trait::not_point_number;
    }
  }

  void decide(const ColumnEvidence& column, std::optional<ColumnType> demanded, ColumnPlan& plan) {
    if (demanded) {
      impose(column, *demanded, plan);
    } else if (!column.has(trait::value)) {
      plan_without_values(column, plan);
    } else if (!column.has(choose_order(column, plan))) {
      plan.column.type = column.has(trait::time) ? ColumnType::timestamp : ColumnType::date;
    } else if (!column.has(trait::not_boolean)) {
      plan.column.type = ColumnType::boolean;
    } else {
      plan_numbers_or_text(column, plan);
    }
    const bool text = plan.column.type == ColumnType::text;
    if (text) plan.ambiguity.clear();
    plan.column.missing = column.empties + (text ? 0 : column.markers);
  }

 private:
  static bool needs_decimal_comma(const Witness& witness) {
    return (witness.traits & (trait::not_number | trait::leading_zero)) == trait::not_point_number;
  }

  [[nodiscard]] bool is_mostly_numbers(const ColumnEvidence& column) const {
    return 2 * column.texts <= survey_.rows - column.empties - column.markers;
  }

  /// Returns the trait of a value that does not fit the choice.
  Traits choose_order(const ColumnEvidence& column, ColumnPlan& plan) const {
    Traits excluded = column.traits & trait::not_date;
    if (excluded == 0 && column.has(trait::two_dates)) {
      excluded = excluded_ & trait::not_date;
      if (!options_.date_order && (excluded == 0 || excluded == trait::not_date)) {
        plan.ambiguity = fmt::format(
            "column {}: {}, which may have the day or the month first; pass --date-order dmy or --date-order mdy",
            excerpt(plan.column.name), column.first_with(trait::two_dates).describe());
      }
    }
    const bool month_first =
        excluded == trait::not_date && column.has(trait::not_date)
            ? column.first_with(trait::not_day_first_date).line < column.first_with(trait::not_month_first_date).line
            : excluded == trait::not_day_first_date;
    plan.date_order = options_.date_order.value_or(month_first ? DateOrder::month_first : DateOrder::day_first);
    return plan.date_order == DateOrder::day_first ? trait::not_day_first_date : trait::not_month_first_date;
  }

  const DecimalReading& choose_decimal(const ColumnEvidence& column, ColumnPlan& plan) const {
    const auto choose = [&](bool comma) -> const DecimalReading& {
      const DecimalReading& reading = comma ? with_comma : with_point;
      plan.decimal = reading.mark;
      return reading;
    };
    if (options_.decimal) return choose(*options_.decimal == ',');
    const char delimiter = layout_.syntax.delimiter;
    const Traits own = column.traits & trait::not_number;
    const Traits others = excluded_ & trait::not_number;
    // The reading that lasts longer names the value at fault.
    if (own == trait::not_number)
      return choose(column.first_with(with_point.misfit).line < column.first_with(with_comma.misfit).line);
    // 10.100.200.250 among commas is an address.
    if (own == trait::not_point_number) {
      return choose(delimiter != ',' || others == trait::not_point_number || column.has(trait::comma_fraction));
    }
    if (own != 0 || !column.has(trait::two_numbers_with_point | trait::two_numbers_with_comma)) return choose(false);

    const bool only_points = !column.has(trait::two_numbers_with_comma);
    // Among commas, another column's "1,5" may be a list, so it raises a doubt but settles nothing.
    if (others != 0 && others != trait::not_number && !(only_points && delimiter == ',')) {
      return choose(others == trait::not_point_number);
    }
    if (!only_points || delimiter == ';' || has_comma_number_) {
      plan.ambiguity = fmt::format(
          "column {}: {}, whose {} may mark decimals or thousands; name the decimal mark with --decimal . or --decimal "
          ",",
          excerpt(plan.column.name),
          column.first_with(only_points ? trait::two_numbers_with_point : trait::two_numbers_with_comma).describe(),
          only_points ? "point" : "comma");
    }
    return choose(!only_points);
  }

  void impose(const ColumnEvidence& column, ColumnType type, ColumnPlan& plan) const {
    plan.column.type = type;
    plan.is_demanded = true;
    Traits misfits = 0;
    if (type == ColumnType::text) {
      plan.why_text = "that type was asked for";
    } else if (type == ColumnType::date || type == ColumnType::timestamp) {
      misfits = choose_order(column, plan) | (type == ColumnType::date ? trait::time : 0);
    } else if (type == ColumnType::boolean) {
      misfits = trait::not_boolean;
    } else {
      const DecimalReading& reading = choose_decimal(column, plan);
      misfits = reading.misfit | (type == ColumnType::integer ? reading.fraction | trait::beyond_int64 : 0);
    }
    if (column.has(misfits)) {
      throw IoError(fmt::format("column {} cannot have the type {}: {}", excerpt(plan.column.name),
                                column_type_name(type), column.first_with(misfits).describe()));
    }
  }

  void plan_without_values(const ColumnEvidence& column, ColumnPlan& plan) {
    if (column.has(trait::wordlike_marker)) {
      plan.why_text = column.first_with(trait::wordlike_marker).describe();
      return;
    }
    plan.column.type = ColumnType::floating;
    if (column.has(trait::marker)) {
      note(plan, fmt::format("has only missing values ({}); if they are text, pass --types NAME=text",
                             column.first_with(trait::marker).describe()));
    }
  }

  void plan_numbers_or_text(const ColumnEvidence& column, ColumnPlan& plan) {
    const Traits date_misfit = choose_order(column, plan);
    const DecimalReading& reading = choose_decimal(column, plan);
    if (column.has(reading.misfit)) {
      const bool has_dates = std::ranges::any_of(column.witnesses, is_date, &Witness::traits);
      const bool dates_last_longer =
          has_dates && column.first_with(date_misfit).line >= column.first_with(reading.misfit).line;
      const Witness& witness = column.first_with(dates_last_longer ? date_misfit : reading.misfit);
      plan.why_text = witness.describe();
      if (is_number(witness.traits) && !dates_last_longer) {
        plan.why_text += fmt::format(", whose decimal mark is not '{}'", reading.mark);
        note(plan, "is text, because " + plan.why_text);
      } else if (is_mostly_numbers(column)) {
        note(plan,
             fmt::format("is text, because {}; if that means a missing value, name it with --missing", plan.why_text));
      } else if (!unit_of(witness.text).empty()) {
        note(plan, fmt::format("is text, because {}, a number with a unit", plan.why_text));
      }
    } else if (!keep_as_text(column, column.has(reading.fraction), plan)) {
      plan.column.type = column.has(reading.fraction) ? ColumnType::floating : ColumnType::integer;
      if (options_.decimal || !plan.ambiguity.empty()) return;
      if (column.has(reading.grouped)) {
        note(plan,
             fmt::format("is read as numbers with marks between thousands ({}); --decimal and --types change that",
                         column.first_with(reading.grouped).describe()));
      } else if (reading.mark == layout_.syntax.delimiter) {
        note(plan, "is read as numbers with decimal commas; --decimal and --types change that");
      }
    }
  }

  /// Whether the column would lose something as numbers.
  bool keep_as_text(const ColumnEvidence& column, bool floats, ColumnPlan& plan) {
    const std::pair<Traits, std::string_view> losses[]{
        {trait::leading_zero, "has a leading zero"},
        {trait::symbol, "has a currency sign, a percent sign or an accountant's minus"},
        {trait::beyond_double, "is out of the range of float64"},
        {column.has(trait::long_negative) ? 0 : trait::like_code, "looks like a telephone number or an id"},
        {floats ? 0 : trait::beyond_int64, "does not fit in 64 bits"},
        {floats ? trait::inexact_integer : 0, "would lose digits among the column's floats"}};
    for (const auto& [loss, reason] : losses) {
      if (!column.has(loss)) continue;
      const std::string_view type = floats || column.has(trait::beyond_int64) ? "float" : "integer";
      plan.why_text = fmt::format("{}, which {}; to read numbers, pass --types {}", column.first_with(loss).describe(),
                                  reason, excerpt(fmt::format("{}={}", plan.column.name, type)));
      note(plan, "is text, because " + plan.why_text);
      return true;
    }
    return false;
  }

  void note(const ColumnPlan& plan, std::string_view text) {
    notes_.push_back(fmt::format("column {} {}", excerpt(plan.column.name), text));
  }

  const Layout& layout_;
  const Survey& survey_;
  const CsvOptions& options_;
  Notes& notes_;
  /// The decimal marks and date orders that some column rules out.
  Traits excluded_ = 0;
  bool has_comma_number_ = false;
};

}  // namespace

std::vector<ColumnPlan> plan_columns(const Layout& layout, const Survey& survey, const CsvOptions& options,
                                     Notes& notes) {
  std::vector<ColumnPlan> plans(count_columns(layout, survey));
  name_columns(layout, plans, notes);
  std::vector<CsvColumn> columns;
  columns.reserve(plans.size());
  for (const ColumnPlan& plan : plans) columns.push_back(plan.column);
  const std::vector<std::optional<ColumnType>> demanded = demanded_types(columns, options);
  Planner planner(layout, survey, options, notes);
  for (std::size_t i = 0; i < plans.size(); ++i) planner.decide(survey.columns[i], demanded[i], plans[i]);
  return plans;
}

}  // namespace isobit::csv
