#include "inputs.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

namespace isobit::cli {
namespace {

/// In lower case, and looking past ".gz".
std::string extension_of(std::string name) {
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  return std::filesystem::path(name).extension();
}

}  // namespace

InputLocation locate_input(const std::string& text) {
  const auto split_at = [&](std::size_t colon) { return InputLocation{text.substr(0, colon), text.substr(colon + 1)}; };
  if (text.starts_with("-:")) return split_at(1);
  std::error_code ignored;
  if (std::filesystem::exists(text, ignored)) return {text, std::nullopt};
  for (std::size_t colon = text.rfind(':'); colon != std::string::npos && colon > 0;
       colon = text.rfind(':', colon - 1)) {
    const auto status = std::filesystem::status(text.substr(0, colon), ignored);
    if (std::filesystem::exists(status) && !std::filesystem::is_directory(status)) return split_at(colon);
  }
  // Nothing exists, so this only decides which name the error shows.
  for (const std::string_view ending : {".npz:", ".csv:", ".tsv:", ".gz:"}) {
    if (const std::size_t end = text.rfind(ending); end != std::string::npos) return split_at(end + ending.size() - 1);
  }
  return {text, std::nullopt};
}

bool is_csv(const InputLocation& location) {
  if (location.file == "-") return true;
  const std::string extension = extension_of(location.file);
  if (extension == ".npy" || extension == ".npz") return false;
  // A pipe cannot be looked into without taking from it.
  if (std::error_code ignored; !std::filesystem::is_regular_file(location.file, ignored)) {
    return extension == ".csv" || extension == ".tsv";
  }

  std::array<char, 6> bytes{};
  std::ifstream file(location.file, std::ios::binary);
  const std::string_view start(bytes.data(), static_cast<std::size_t>(file.read(bytes.data(), bytes.size()).gcount()));
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) return false;
  return start != "\x93NUMPY";
}

Array load_input(const InputLocation& location, const Device& device, const Progress& progress,
                 const CsvOptions& csv_options, std::optional<DType> csv_dtype) {
  if (is_csv(location)) {
    return location.member ? load_csv_column(location.file, *location.member, csv_options, csv_dtype, device, progress)
                           : load_csv(location.file, csv_options, csv_dtype, device, progress);
  }
  return location.member ? load_member(location.file, *location.member, device, progress)
                         : load(location.file, device, progress);
}

}  // namespace isobit::cli
