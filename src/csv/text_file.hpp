#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "csv/stored_bytes.hpp"

namespace isobit::csv {

/// A file's text, decompressed and converted to UTF-8. Text that is taken to be UTF-8 already is not checked here.
class TextFile {
 public:
  /// `stored` must outlive this.
  TextFile(StoredBytes& stored, const std::optional<std::string>& encoding, std::int64_t footer_lines);

  std::size_t read(std::span<char> destination) { return text_->read(destination); }
  /// Goes to this byte of the text, by reading up to it.
  void seek(std::size_t position);

  [[nodiscard]] const StoredBytes& stored() const { return stored_; }

 private:
  std::string first_bytes();
  void add(std::unique_ptr<Stream> filter) { text_ = filters_.emplace_back(std::move(filter)).get(); }

  StoredBytes& stored_;
  /// Each reads from the one before it.
  std::vector<std::unique_ptr<Stream>> filters_;
  Stream* text_ = &stored_;
};

/// Whether a file that began with this UTF-8 text would be taken for another format, or lose a byte order mark.
bool starts_with_signature(std::string_view text);

}  // namespace isobit::csv
