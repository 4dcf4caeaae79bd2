#pragma once

#include <iosfwd>
#include <string>
#include <string_view>

#include "isobit/array.hpp"

namespace isobit {

struct PrintOptions {
  /// Shows every element. Otherwise an array of more than 1,000 shows three at each end of each axis, and only those
  /// are fetched.
  bool full = false;
};

/// Writes nested, aligned lists as NumPy does, with no final line feed. A float takes the fewest digits that read back
/// exactly in its own type.
void print(std::ostream& out, const Array& array, const PrintOptions& options = {});
std::string to_string(const Array& array, const PrintOptions& options = {});
std::ostream& operator<<(std::ostream& out, const Array& array);

/// `text` with control characters and invalid UTF-8 written as `\xNN`, so that it is safe to show on a terminal.
std::string printable(std::string_view text);

/// Writes one line to standard error. The notes of readers and writers go here, unless the caller takes them.
void print_note(std::string_view note);

}  // namespace isobit
