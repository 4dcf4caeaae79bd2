#include "table/arrow/fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "csv/decimals.hpp"
#include "io/printable.hpp"
#include "isobit/detail/text.hpp"
#include "isobit/error.hpp"

namespace isobit::table {
namespace {

using enum ArrowStorage::Kind;

struct KnownFormat {
  /// One that ends in a colon goes on with a time zone.
  std::string_view format;
  ColumnType type;
  ArrowStorage storage;
  std::int64_t multiplier = 1;
  std::int64_t divisor = 1;
};

constexpr KnownFormat known_formats[]{
    // As in CSV, a column without values is of floats.
    {"n", ColumnType::floating, {nothing}},
    {"b", ColumnType::boolean, {bits}},
    {"c", ColumnType::integer, {signed_integers, 1}},
    {"s", ColumnType::integer, {signed_integers, 2}},
    {"i", ColumnType::integer, {signed_integers, 4}},
    {"l", ColumnType::integer, {signed_integers, 8}},
    {"C", ColumnType::integer, {unsigned_integers, 1}},
    {"S", ColumnType::integer, {unsigned_integers, 2}},
    {"I", ColumnType::integer, {unsigned_integers, 4}},
    {"L", ColumnType::integer, {unsigned_integers, 8}},
    {"e", ColumnType::floating, {floats, 2}},
    {"f", ColumnType::floating, {floats, 4}},
    {"g", ColumnType::floating, {floats, 8}},
    {"u", ColumnType::text, {offsets, 4}},
    {"U", ColumnType::text, {offsets, 8}},
    {"vu", ColumnType::text, {views, 16}},
    {"tdD", ColumnType::date, {signed_integers, 4}},
    {"tdm", ColumnType::date, {signed_integers, 8}, 1, csv::microseconds_per_day / 1000},
    {"tss:", ColumnType::timestamp, {signed_integers, 8}, csv::microseconds_per_second},
    {"tsm:", ColumnType::timestamp, {signed_integers, 8}, 1000},
    {"tsu:", ColumnType::timestamp, {signed_integers, 8}},
    {"tsn:", ColumnType::timestamp, {signed_integers, 8}, 1, 1000}};

/// By the start of their formats.
constexpr std::pair<std::string_view, std::string_view> other_types[]{{"z", "binary"},
                                                                      {"Z", "binary"},
                                                                      {"vz", "binary"},
                                                                      {"w:", "binary"},
                                                                      {"tt", "time of day"},
                                                                      {"tD", "duration"},
                                                                      {"ti", "interval"},
                                                                      {"+l", "list"},
                                                                      {"+L", "list"},
                                                                      {"+v", "list"},
                                                                      {"+w", "list"},
                                                                      {"+s", "struct"},
                                                                      {"+m", "map"},
                                                                      {"+u", "union"},
                                                                      {"+r", "run-end encoded"},
                                                                      {"d:", "decimal with other than 0 to 18 places"}};

std::string type_description(std::string_view format) {
  for (const auto& [start, name] : other_types) {
    if (format.starts_with(start)) return fmt::format("{} ({})", name, excerpt(format));
  }
  return excerpt(format);
}

/// An extension gives the stored values another meaning, as when pandas keeps periods as integers.
std::optional<std::string_view> extension_name(const char* metadata) {
  const auto take_count = [&] {
    std::int32_t count = 0;
    std::memcpy(&count, std::exchange(metadata, metadata + sizeof count), sizeof count);
    return static_cast<std::size_t>(std::max(count, 0));
  };
  const auto take_text = [&] {
    const std::size_t size = take_count();
    return std::string_view(std::exchange(metadata, metadata + size), size);
  };
  for (std::size_t left = metadata == nullptr ? 0 : take_count(); left > 0; --left) {
    const std::string_view key = take_text();
    const std::string_view value = take_text();
    if (key == "ARROW:extension:name") return value;
  }
  return std::nullopt;
}

}  // namespace

ArrowField::ArrowField(const ArrowSchema& schema) : head{schema.name == nullptr ? "" : schema.name} {
  const auto refuse = [&](const std::string& type, std::string_view remedy = "convert it or leave it out") {
    throw ValueError(fmt::format("the column {} has the Arrow type {}, which a table cannot hold; {}",
                                 excerpt(head.name), type, remedy));
  };
  const auto read = [&](const ArrowSchema& part) {
    if (const auto extension = extension_name(part.metadata)) refuse("extension " + excerpt(*extension));
    if (!read_format(part.format)) refuse(type_description(part.format));
  };
  read(schema);
  if (schema.dictionary == nullptr) return;
  if (head.type != ColumnType::integer || schema.dictionary->dictionary != nullptr) refuse("nested dictionary");
  if ((schema.flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0)
    refuse("ordered dictionary", "a query would not follow its order, so make it unordered, or use its codes");
  indices = values;
  read(*schema.dictionary);
  head.detail.dictionary = head.type == ColumnType::text;
}

bool ArrowField::read_format(std::string_view format) {
  if (format.starts_with("d:")) return read_decimal(format.substr(2));
  for (const KnownFormat& known : known_formats) {
    if (known.format.ends_with(':') ? !format.starts_with(known.format) : format != known.format) continue;
    head.type = known.type;
    head.detail.zone = format.substr(known.format.size());
    values = known.storage;
    multiplier = known.multiplier;
    divisor = known.divisor;
    return true;
  }
  return false;
}

/// The precision, the scale, and perhaps the bits.
bool ArrowField::read_decimal(std::string_view parameters) {
  const auto parts = split(parameters, ",");
  const int width = parts.size() > 2 ? number_from<int>(parts[2]).value_or(0) : 128;
  head.type = ColumnType::decimal;
  head.detail.scale = parts.size() > 1 ? number_from<int>(parts[1]).value_or(-1) : -1;
  values = {signed_integers, width / 8};
  return head.has_valid_detail() && (width == 32 || width == 64 || width == 128 || width == 256);
}

}  // namespace isobit::table
