#include "csv/chunker.hpp"

#include <algorithm>

#include "isobit/csv.hpp"

namespace isobit::csv {
namespace {

constexpr std::size_t none = std::string_view::npos;
constexpr char dos_end_of_file = '\x1a';

}  // namespace

std::string_view Chunker::next(std::string& buffer) {
  std::size_t size = left_over_.size();
  // The buffer never shrinks, so that it is not filled with zeros again for each chunk.
  if (buffer.size() < size + scanner_margin) buffer.resize(size + scanner_margin);
  left_over_.copy(buffer.data(), size);
  std::size_t end = none;
  for (std::size_t extra = chunk_bytes_ / 64 + 2; end == none; extra *= 4) {
    if (const std::size_t wanted = chunk_bytes_ + std::min(extra, max_csv_row_bytes + 2);
        !file_ended_ && size < wanted) {
      if (buffer.size() < wanted + scanner_margin) buffer.resize(wanted + scanner_margin);
      size += file_.read(std::span(buffer).subspan(size, wanted - size));
      file_ended_ = size < wanted;
    }
    end = find_end({buffer.data(), size});
    if (end == none && (file_ended_ || extra >= max_csv_row_bytes + 2)) {
      if (file_ended_ && size > 0 && buffer[size - 1] == dos_end_of_file) --size;
      file_ended_ = true;
      end = size;
    }
  }
  left_over_.assign(buffer, end, size - end);
  std::fill_n(&buffer[end], scanner_margin, '\n');
  return {buffer.data(), end};
}

/// Follows the quotes from the start, since a line end may lie inside a field.
std::size_t Chunker::find_end(std::string_view text) const {
  std::size_t line_end = 0;
  for (std::size_t at = 0; at < text.size();) {
    if (line_end <= at) {
      const std::size_t from = std::min(std::max(at, chunk_bytes_), text.size());
      line_end = std::find_if(text.begin() + from, text.end(), is_line_end) - text.begin();
      // The next byte must be in sight, to tell "\r" from "\r\n".
      if (line_end + 1 >= text.size()) return none;
    }
    const std::size_t quote = syntax_.quotes ? text.substr(0, line_end).find('"', at) : none;
    if (quote == none) return line_end + (text.substr(line_end, 2) == "\r\n" ? 2 : 1);
    at = quote + 1;
    if (!starts_field(text, quote)) continue;
    for (bool escaped = true; escaped;) {
      at = syntax_.backslash_escapes ? text.find_first_of("\"\\", at) : text.find('"', at);
      if (at == none || at + 1 == text.size()) return none;
      escaped = text[at] == '\\' || text[at + 1] == '"';
      at += escaped ? 2 : 1;
    }
  }
  return none;
}

bool Chunker::starts_field(std::string_view text, std::size_t at) const {
  for (; at > 0 && syntax_.is_padding(text[at - 1]); --at) {
    if (syntax_.delimiter == ' ') return true;
  }
  return at == 0 || text[at - 1] == syntax_.delimiter || is_line_end(text[at - 1]);
}

}  // namespace isobit::csv
