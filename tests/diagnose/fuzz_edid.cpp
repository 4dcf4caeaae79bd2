#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <string>

#include "isobit/displays.hpp"
#include "isobit/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // With its checksum wrong, a changed block would never be read.
  std::string edid(data, data + size);
  for (std::size_t at = 0; at + 128 <= size; at += 128) {
    edid[at + 127] = static_cast<char>(-std::accumulate(data + at, data + at + 127, 0));
  }
  try {
    for (const isobit::DisplayMode& mode : isobit::parse_edid(edid).modes) {
      if (mode.width <= 0 || mode.height <= 0 || !std::isfinite(mode.refresh_hz.value())) std::abort();
    }
  } catch (const isobit::IoError& error) {
    if (*error.what() == '\0') std::abort();
  }
  return 0;
}
