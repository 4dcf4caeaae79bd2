#include "csv/text_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "csv/filters.hpp"
#include "io/encoding.hpp"
#include "isobit/error.hpp"

namespace isobit::csv {
namespace {

struct Signature {
  std::string_view bytes;
  std::string_view meaning;
};

/// Empty if the first bytes are no other format's.
std::string_view other_format(std::string_view start) {
  constexpr std::array<Signature, 9> formats{{
      {"PK\3\4", "a zip archive or a spreadsheet; unpack it, or save it as CSV"},
      {"\xd0\xcf\x11\xe0", "an Excel workbook; save it as CSV"},
      {"\x93NUMPY", "a .npy array"},
      {"\x89IBT", "a .ibt table; decompress it first"},
      {"PAR1\x15",
       "a Parquet file; pack it in Python: import isobit, pyarrow.dataset; "
       "isobit.pack(pyarrow.dataset.dataset('in.parquet').scanner().to_reader(), 'out.ibt')"},
      {"%PDF-", "a PDF document"},
      {"BZh91AY", "compressed with bzip2; decompress it first"},
      {"\xfd\x37zXZ", "compressed with xz; decompress it first"},
      {"\x28\xb5\x2f\xfd", "compressed with zstd; decompress it first"},
  }};
  for (const auto& [bytes, meaning] : formats) {
    if (start.starts_with(bytes)) return meaning;
  }
  return {};
}

}  // namespace

TextFile::TextFile(StoredBytes& stored, const std::optional<std::string>& encoding, std::int64_t footer_lines)
    : stored_(stored) {
  if (first_bytes().starts_with("\x1f\x8b")) add(gunzip(*text_));
  const std::string start = first_bytes();
  if (const std::string_view format = other_format(start); !format.empty()) {
    throw IoError(fmt::format("not a CSV file: it is {}", format));
  }
  if (const std::optional<std::string> name = foreign_encoding(start, encoding)) add(decoded(*text_, *name));
  if (footer_lines > 0) add(without_footer(*text_, footer_lines));
}

std::string TextFile::first_bytes() {
  std::string start(512, '\0');
  start.resize(text_->read(start));
  text_->rewind();
  return start;
}

void TextFile::seek(std::size_t position) {
  text_->rewind();
  std::array<char, 4096> skipped{};
  while (position > 0) {
    const std::size_t count = text_->read(std::span(skipped).first(std::min(position, skipped.size())));
    if (count == 0) break;
    position -= count;
  }
}

bool starts_with_signature(std::string_view text) {
  return text.starts_with(byte_order_mark) || !other_format(text).empty();
}

}  // namespace isobit::csv
