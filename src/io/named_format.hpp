#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <string_view>

namespace isobit {

enum class FileFormat : std::uint8_t { unstated, npy, csv, tsv, text, ibt, json, other };

/// What the ending of a file's name promises, in any case.
struct NamedFormat {
  FileFormat format = FileFormat::unstated;
  /// ".gz" follows it.
  bool gzip = false;
};

/// The format of a file that is about to be written. A name that promises none is left to the writer. Throws `IoError`,
/// which ends with `way_out`, unless it is among `writable`. Only formats of text can be compressed.
NamedFormat output_format(const std::filesystem::path& path, std::initializer_list<FileFormat> writable,
                          std::string_view way_out);

}  // namespace isobit
