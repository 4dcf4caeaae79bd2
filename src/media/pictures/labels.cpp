#include "media/pictures/labels.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "isobit/error.hpp"
#include "media/binary.hpp"

namespace isobit {
namespace {

/// PNG counts in these parts.
constexpr double unit = 100000;

bool has_srgb_primaries(std::string_view chromaticities) {
  constexpr std::array white_red_green_blue{0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06};
  for (std::size_t k = 0; k < white_red_green_blue.size(); ++k) {
    if (std::abs(number_at(chromaticities, 4 * k, 4) / unit - white_red_green_blue[k]) > 0.02) return false;
  }
  return true;
}

}  // namespace

std::optional<std::string_view> Labels::chunk(std::string_view name) const {
  const auto found = std::ranges::find(chunks, name, &Chunk::name);
  return found == chunks.end() ? std::nullopt : std::optional<std::string_view>(found->data);
}

std::string_view Labels::profile_for(int channels) const {
  constexpr std::size_t space_at = 16;
  const bool fits = profile.size() > space_at && profile.compare(space_at, 4, channels < 3 ? "GRAY" : "RGB ") == 0;
  return fits ? profile : std::string_view();
}

double Labels::power_without_chunks() const {
  // Each of these overrides the ones below.
  if (!profile.empty() || chunk("sRGB")) return 1;
  const auto codes = chunk("cICP");
  const auto chromaticities = chunk("cHRM");
  if (codes ? !codes->starts_with("\x01\x0d") : chromaticities && !has_srgb_primaries(*chromaticities)) {
    throw ValueError("save_image: the picture's colours are not sRGB's, and JPEG cannot hold their label; use PNG");
  }
  const double gamma = number_at(chunk("gAMA").value_or(""), 0, 4) / unit;
  return codes || gamma == 0 || std::abs(2.2 * gamma - 1) < 0.05 ? 1 : 1 / (2.2 * gamma);
}

}  // namespace isobit
