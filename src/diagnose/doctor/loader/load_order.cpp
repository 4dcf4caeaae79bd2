#include "diagnose/doctor/loader/load_order.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "diagnose/doctor/text.hpp"
#include "isobit/error.hpp"

namespace isobit::doctor {

const LoadedFile* LoadOrder::file_named(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

LoadedFile& LoadOrder::add(const Root& root, const std::string& path, const OwnSearch& parent, bool optional) {
  const std::string target = *root.resolve(path);
  const auto known = std::ranges::find(files_, target, &LoadedFile::target);
  if (known != files_.end()) return *known;

  LoadedFile& file = files_.emplace_back();
  file.root = &root;
  file.path = path;
  file.target = target;
  file.optional = optional;
  try {
    file.linking = diagnose::read_linking(open_elf(root, path));
    file.readable = true;
  } catch (const IoError& error) {
    program_.not_checked.push_back(fmt::format("the content of {}: {}", path, error.what()));
    for (Library& library : program_.libraries) {
      if (root.is_live() && !library.copies.empty() && library.copies.front().path == path) {
        library.copies.front().problem = fmt::format("{}: {}", path, error.what());
      }
    }
  }
  file.search = search_.on_behalf_of(root, path, file.linking, parent);
  if (!file.linking.soname.empty() && file_named(file.linking.soname) == nullptr) by_name_[file.linking.soname] = &file;
  return file;
}

void LoadOrder::request(const LoadedFile& caller, const std::string& name, bool at_run_time, bool optional) {
  constexpr std::size_t most_libraries = 4096;
  if (by_name_.contains(name)) return;
  if (program_.libraries.size() == most_libraries) {
    const std::string note = fmt::format("libraries beyond the first {}", most_libraries);
    if (std::ranges::count(program_.not_checked, note) == 0) program_.not_checked.push_back(note);
    return;
  }
  const SearchResult found = search_.find(name, caller.search);
  Library& library = program_.libraries.emplace_back(found.library);
  library.needed_by = caller.path;
  library.at_run_time = at_run_time;
  library.optional = optional;
  by_name_[name] = nullptr;
  if (library.copies.empty()) return;
  // What the driver loads in turn is its own affair.
  const bool from_driver = name.starts_with("libcuda.") || name.starts_with("libnvidia-");
  if (at_run_time && from_driver) return;
  by_name_[name] = &add(*found.root, found.library.copies.front().path, caller.search, optional);
}

void LoadOrder::load_needed() {
  for (; next_ < files_.size(); ++next_) {
    const LoadedFile& file = files_[next_];
    for (const std::string& name : file.linking.needed) request(file, name, false, file.optional);
  }
}

void LoadOrder::load(const Root& root, const std::string& path, const OwnSearch& parent, bool optional) {
  LoadedFile& file = add(root, path, parent, optional);
  file.own = true;
  if (std::exchange(is_first_, false)) {
    if (!file.linking.interpreter.empty()) request(file, file.linking.interpreter, false, optional);
    for (const Library& preload : search_.preloads()) {
      if (!preload.copies.empty()) request(file, preload.name, false, true);
    }
  }
  load_needed();
}

void LoadOrder::open(const LoadedFile& caller, const std::string& name, bool optional) {
  request(caller, name, true, optional);
  load_needed();
}

}  // namespace isobit::doctor
