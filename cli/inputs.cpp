#include "inputs.hpp"

#include <algorithm>
#include <filesystem>

#include "file_arguments.hpp"
#include "isobit/error.hpp"
#include "isobit/image_files.hpp"
#include "isobit/members.hpp"

namespace isobit::cli {
namespace {

/// In lower case, and looking past ".gz".
std::string extension_of(std::string name) {
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  return std::filesystem::path(name).extension();
}

bool is_picture(const InputLocation& location) {
  const std::string start = start_of(location.file);
  if (image_format_from_content(std::as_bytes(std::span(start)))) return true;
  return image_format_from_name(location.file) && !is_numpy(location);
}

/// The inputs name members of one file, and one type.
std::vector<Array> load_together(const std::vector<const NamedInput*>& inputs, const Device& device,
                                 const Progress& progress, const CsvOptions& csv_options) {
  const auto& [name, location, csv_dtype] = *inputs.front();
  if (inputs.size() == 1 || is_picture(location))
    return {load_input(location, device, progress, csv_options, csv_dtype)};
  std::vector<std::string> members;
  members.reserve(inputs.size());
  for (const NamedInput* input : inputs) members.push_back(input->location.member.value_or(""));
  return is_csv(location) ? load_csv_columns(location.file, members, csv_options, csv_dtype, device, progress)
                          : load_members(input_path(location.file), members, device, progress);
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
  for (const std::string_view ending : {".npz:", ".csv:", ".tsv:", ".ibt:", ".gz:"}) {
    if (const std::size_t end = text.rfind(ending); end != std::string::npos) return split_at(end + ending.size() - 1);
  }
  return {text, std::nullopt};
}

bool is_numpy(const InputLocation& location) {
  const std::string extension = extension_of(location.file);
  if (extension == ".npy" || extension == ".npz") return true;
  const std::string start = start_of(location.file);
  return start.starts_with("PK\3\4") || start.starts_with("PK\5\6") || start.starts_with("\x93NUMPY");
}

bool is_npy_file(const InputLocation& location) {
  return !location.member && location.file != "-" && start_of(location.file).starts_with("\x93NUMPY");
}

bool is_csv(const InputLocation& location) {
  if (is_numpy(location) || is_picture(location)) return false;
  if (location.file == "-") return true;
  const std::string extension = extension_of(location.file);
  std::error_code ignored;
  return std::filesystem::is_regular_file(location.file, ignored) || extension == ".csv" || extension == ".tsv" ||
         extension == ".ibt";
}

Array load_input(const InputLocation& location, const Device& device, const Progress& progress,
                 const CsvOptions& csv_options, std::optional<DType> csv_dtype) {
  if (is_csv(location)) {
    return location.member ? load_csv_column(location.file, *location.member, csv_options, csv_dtype, device, progress)
                           : load_csv(location.file, csv_options, csv_dtype, device, progress);
  }
  if (is_picture(location)) {
    if (location.member) throw IoError(location.file + ": a picture has no members");
    return load_image(input_path(location.file), device);
  }
  return location.member ? load_member(input_path(location.file), *location.member, device, progress)
                         : load(input_path(location.file), device, progress);
}

std::map<std::string, Array, std::less<>> load_inputs(const std::vector<NamedInput>& inputs, const Device& device,
                                                      ProgressLine& progress, const CsvOptions& csv_options) {
  std::vector<std::vector<const NamedInput*>> groups;
  std::map<std::pair<std::string_view, std::optional<DType>>, std::size_t> group_of_file;
  for (const NamedInput& input : inputs) {
    std::size_t at = groups.size();
    if (input.location.member) at = group_of_file.try_emplace({input.location.file, input.csv_dtype}, at).first->second;
    if (at == groups.size()) groups.emplace_back();
    groups[at].push_back(&input);
  }
  std::map<std::string, Array, std::less<>> named;
  for (const std::vector<const NamedInput*>& group : groups) {
    progress.set_activity("loading " + group.front()->name);
    const std::vector<Array> arrays = load_together(group, device, progress.callback(), csv_options);
    for (std::size_t k = 0; k < arrays.size(); ++k) named.emplace(group[k]->name, arrays[k]);
  }
  return named;
}

}  // namespace isobit::cli
