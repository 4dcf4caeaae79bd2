#pragma once

#include <cstdint>
#include <optional>

#include "isobit/arrow.hpp"
#include "table/format.hpp"

namespace isobit::table {

/// One of Arrow's structs, which this releases.
template <class Struct>
struct ArrowOwner : Struct {
  ArrowOwner() : Struct{} {}
  /// Takes it over, as the interface allows.
  explicit ArrowOwner(Struct& source) : Struct(source) { source.release = nullptr; }
  ArrowOwner(const ArrowOwner&) = delete;
  ArrowOwner& operator=(const ArrowOwner&) = delete;
  ~ArrowOwner() {
    if (this->release != nullptr) this->release(this);
  }
};

/// How an Arrow array holds its values.
struct ArrowStorage {
  enum class Kind : std::uint8_t { nothing, bits, signed_integers, unsigned_integers, floats, offsets, views };

  Kind kind = Kind::nothing;
  /// Of a number, an offset or a view.
  int bytes = 0;
};

/// An Arrow column that a table can hold.
struct ArrowField {
  /// Throws a `ValueError` that names the column and its type for any other.
  explicit ArrowField(const ArrowSchema& schema);

  ColumnHead head;
  ArrowStorage values;
  /// Of the positions in a dictionary, if there is one.
  std::optional<ArrowStorage> indices;
  /// A time in our unit is Arrow's number times the first, or divided by the second.
  std::int64_t multiplier = 1;
  std::int64_t divisor = 1;

 private:
  bool read_format(std::string_view format);
  bool read_decimal(std::string_view parameters);
};

}  // namespace isobit::table
