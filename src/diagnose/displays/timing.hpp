#pragma once

#include <cstdint>
#include <string>

#include "isobit/displays.hpp"

namespace isobit::diagnose {

/// The signal of a mode, as in an X11 modeline.
struct Timing {
  struct Axis {
    int visible = 0;
    int sync_start = 0;
    int sync_end = 0;
    int total = 0;

    bool operator==(const Axis&) const = default;
  };

  std::uint64_t clock_hz = 0;
  Axis horizontal;
  Axis vertical;
  std::uint64_t flags = 0;  ///< RandR's.

  [[nodiscard]] DisplayMode mode() const;
  /// Such as "173.00 1920 2048 2248 2576 1080 1083 1088 1120 -hsync +vsync".
  [[nodiscard]] std::string modeline() const;
  bool operator==(const Timing&) const = default;
};

/// By VESA's Coordinated Video Timings. Throws `ValueError` for a mode that they or RandR cannot express.
Timing cvt_timing(int width, int height, double refresh_hz, bool reduced_blanking);

}  // namespace isobit::diagnose
