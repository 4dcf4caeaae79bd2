#include "inputs.hpp"

#include <filesystem>

namespace isobit::cli {

InputLocation locate_input(const std::string& text) {
  const auto split_at = [&](std::size_t colon) { return InputLocation{text.substr(0, colon), text.substr(colon + 1)}; };
  std::error_code ignored;
  if (std::filesystem::exists(text, ignored)) return {text, std::nullopt};
  for (std::size_t colon = text.rfind(':'); colon != std::string::npos && colon > 0;
       colon = text.rfind(':', colon - 1)) {
    const auto status = std::filesystem::status(text.substr(0, colon), ignored);
    if (std::filesystem::exists(status) && !std::filesystem::is_directory(status)) return split_at(colon);
  }
  // Nothing exists, so this only decides which name the error shows.
  constexpr std::string_view archive_end = ".npz:";
  const std::size_t end = text.rfind(archive_end);
  return end == std::string::npos ? InputLocation{text, std::nullopt} : split_at(end + archive_end.size() - 1);
}

Array load_input(const InputLocation& location, const Device& device, const Progress& progress) {
  return location.member ? load_member(location.file, *location.member, device, progress)
                         : load(location.file, device, progress);
}

}  // namespace isobit::cli
