#pragma once

#include <string>
#include <string_view>

#include "csv/row_scanner.hpp"
#include "csv/text_file.hpp"

namespace isobit::csv {

/// Cuts the rest of a file into runs of whole rows, each ending with the first row to reach `chunk_bytes`.
class Chunker {
 public:
  Chunker(TextFile& file, Syntax syntax, std::size_t chunk_bytes)
      : file_(file), syntax_(syntax), chunk_bytes_(chunk_bytes) {}

  /// The next chunk, which lies in `buffer` with a scanner's margin after it. Empty at the end. A row that is over the
  /// limit is cut short and ends the file, since the scanner will refuse it.
  std::string_view next(std::string& buffer);

 private:
  [[nodiscard]] std::size_t find_end(std::string_view text) const;
  [[nodiscard]] bool starts_field(std::string_view text, std::size_t at) const;

  TextFile& file_;
  Syntax syntax_;
  std::size_t chunk_bytes_;
  std::string left_over_;
  bool file_ended_ = false;
};

}  // namespace isobit::csv
