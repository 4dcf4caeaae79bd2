#include "diagnose/doctor/mask.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "diagnose/doctor/text.hpp"

namespace isobit::doctor {
namespace {

using Stop = Mask::Stop;

constexpr std::size_t most_entries = 1024;

Stop read_uuid(Mask::Entry& entry, const std::vector<Gpu>& gpus) {
  if (gpus.empty() || std::ranges::any_of(gpus, [](const Gpu& gpu) { return gpu.uuid.empty(); })) return Stop::end;
  const std::string prefix = lower_case(trim(entry.text));
  const auto matches = [&](const Gpu& gpu) { return lower_case(gpu.uuid).starts_with(prefix); };
  if (std::ranges::count_if(gpus, matches) != 1) return Stop::unknown_uuid;
  entry.gpu = static_cast<int>(std::ranges::find_if(gpus, matches) - gpus.begin());
  return Stop::end;
}

Stop read_index(Mask::Entry& entry, const std::vector<Gpu>& gpus) {
  char* rest = nullptr;
  const long index = std::strtol(entry.text.c_str(), &rest, 10);
  if (rest == entry.text.c_str()) return Stop::not_an_index;
  if (index < 0) return Stop::negative;
  if (!std::in_range<int>(index) || (!gpus.empty() && index >= std::ssize(gpus))) return Stop::out_of_range;
  entry.gpu = static_cast<int>(index);
  entry.has_stray_characters = std::string_view(rest).find_first_not_of(' ') != std::string_view::npos;
  return Stop::end;
}

}  // namespace

Mask read_mask(std::string_view value, const std::vector<Gpu>& gpus) {
  Mask mask;
  if (trim(value).empty()) {
    mask.stop = Stop::empty;
    return mask;
  }
  if (value.ends_with(',')) value.remove_suffix(1);
  for (std::string& text : split(value, ",")) {
    if (mask.accepted.size() == most_entries) break;
    Mask::Entry entry{.text = std::move(text)};
    if (entry.text.starts_with("GPU-")) {
      mask.stop = read_uuid(entry, gpus);
    } else if (!entry.text.starts_with("MIG-")) {
      mask.stop = read_index(entry, gpus);
    }
    if (entry.gpu >= 0 && std::ranges::count(mask.accepted, entry.gpu, &Mask::Entry::gpu) > 0) {
      mask.stop = Stop::repeated;
      mask.accepted.clear();
    }
    if (mask.stop != Stop::end) {
      mask.rejected = entry.text;
      break;
    }
    mask.accepted.push_back(std::move(entry));
  }
  return mask;
}

}  // namespace isobit::doctor
