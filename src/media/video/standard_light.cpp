#include "media/video/standard_light.hpp"

#include "isobit/elementwise.hpp"
#include "isobit/math.hpp"

namespace isobit::video {
namespace {

using Primaries = std::array<std::array<double, 3>, 3>;

// To BT.709, in linear light.
constexpr Primaries from_bt2020{{{1.6605, -0.5876, -0.0728}, {-0.1246, 1.1329, -0.0083}, {-0.0182, -0.1006, 1.1187}}};
constexpr Primaries from_p3{{{1.2249, -0.2249, 0}, {-0.0421, 1.0421, 0}, {-0.0196, -0.0786, 1.0983}}};

/// BT.1886.
constexpr double display_gamma = 2.4;
/// Where BT.2408 puts the white of paper in HDR, in cd/m².
constexpr double reference_white = 203;

const Primaries* wide_primaries(const Description& description) {
  if (description.primaries == "bt2020") return &from_bt2020;
  return description.primaries == "smpte431" || description.primaries == "smpte432" ? &from_p3 : nullptr;
}

template <class Function>
Colours each(const Colours& colours, const Function& function) {
  return {eval(function(colours[0])), eval(function(colours[1])), eval(function(colours[2]))};
}

// These two follow BT.2100, and give 1 for the reference white.

Colours light_of_pq(const Colours& signal) {
  return each(signal, [](const Array& value) {
    const Array root = pow(value, 32.0 / 2523);
    return pow(maximum(root - 107.0 / 128, 0) / (2413.0 / 128 - 2392.0 / 128 * root), 8192.0 / 1305) *
           (10000 / reference_white);
  });
}

/// On a display of 1000 cd/m².
Colours light_of_hlg(const Colours& signal) {
  const Colours scene = each(signal, [](const Array& value) {
    return where(value <= 0.5, value * value / 3, (exp((value - 0.55991073) / 0.17883277) + 0.28466892) / 12);
  });
  const Array gain =
      eval(pow(0.2627 * scene[0] + 0.678 * scene[1] + 0.0593 * scene[2], 0.2) * (1000 / reference_white));
  return each(scene, [&](const Array& value) { return value * gain; });
}

/// Keeps light up to a knee, and bends the rest towards white. The three are scaled alike, which keeps the hue.
Colours with_highlights_compressed(const Colours& light) {
  constexpr double knee = 0.7;
  const Array peak = maximum(maximum(light[0], light[1]), light[2]);
  const Array excess = peak - knee;
  const Array scale = eval(where(excess > 0, (knee + (1 - knee) * excess / (excess + (1 - knee))) / peak, 1));
  return each(light, [&](const Array& value) { return value * scale; });
}

}  // namespace

bool is_hdr(const Description& description) {
  return description.transfer == "smpte2084" || description.transfer == "arib-std-b67";
}

bool needs_labels(const Description& description) {
  return is_hdr(description) || wide_primaries(description) != nullptr;
}

Colours to_standard_light(const Colours& rgb, const Description& description) {
  const Colours signal = each(rgb, [](const Array& value) { return clip(value, 0, 1); });
  Colours light = description.transfer == "smpte2084" ? light_of_pq(signal)
                  : is_hdr(description)               ? light_of_hlg(signal)
                                        : each(signal, [](const Array& value) { return pow(value, display_gamma); });
  if (const Primaries* primaries = wide_primaries(description)) {
    const auto mixed = [&](const std::array<double, 3>& shares) {
      return shares[0] * light[0] + shares[1] * light[1] + shares[2] * light[2];
    };
    light = {mixed((*primaries)[0]), mixed((*primaries)[1]), mixed((*primaries)[2])};
  }
  if (is_hdr(description)) light = with_highlights_compressed(light);
  return each(light, [](const Array& value) { return pow(clip(value, 0, 1), 1 / display_gamma); });
}

}  // namespace isobit::video
