#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>

#include "diagnose/binary/bytes.hpp"
#include "diagnose/displays/standard_modes.hpp"
#include "isobit/displays.hpp"
#include "isobit/error.hpp"

namespace isobit {
namespace {

using diagnose::Fields;

constexpr std::size_t block_size = 128;
constexpr std::size_t descriptor_size = 18;
constexpr std::string_view edid_magic("\x00\xff\xff\xff\xff\xff\xff\x00", 8);

bool sums_to_zero(std::string_view block) { return std::accumulate(block.begin(), block.end(), 0) % 256 == 0; }

std::string descriptor_text(std::string_view text) {
  text = text.substr(0, text.find_first_of(std::string_view("\n\0", 2)));
  return std::string(text.substr(0, text.find_last_not_of(' ') + 1));
}

/// Reads of a part that is too short throw `IoError`.
class EdidReader {
 public:
  void read_base(std::string_view block) {
    const Fields fields(block);
    const int letters = Fields(block, true).u16(8);
    for (const int shift : {10, 5, 0}) monitor_.manufacturer += static_cast<char>('@' + (letters >> shift & 31));
    monitor_.product = fields.u16(10);
    if (fields.u8(17) != 0) monitor_.year = 1990 + fields.u8(17);
    revision_ = fields.u8(19);
    // With only one of the two, they give an aspect ratio.
    if (fields.u8(21) != 0 && fields.u8(22) != 0) {
      monitor_.width_mm = 10 * fields.u8(21);
      monitor_.height_mm = 10 * fields.u8(22);
    }
    add_flagged(block.substr(35, 3), diagnose::established_modes);
    add_standard_timings(block.substr(38, 16));
    const bool first_is_preferred = revision_ >= 4 || (fields.u8(24) & 2) != 0;
    for (std::size_t at = 54; at < 126; at += descriptor_size) {
      read_descriptor(block.substr(at, descriptor_size), at == 54 && first_is_preferred);
    }
  }

  void read_extension(std::string_view block) {
    if (block[0] == 0x02) read_cta(block);
    if (block[0] == 0x70) read_display_id(block);
  }

  void note(std::string problem) { monitor_.problems.push_back(std::move(problem)); }

  Monitor finish() {
    // Laptop panels have no name, but give their part number as the last text.
    if (monitor_.name.empty()) monitor_.name = last_text_;
    std::vector<DisplayMode> all = std::exchange(monitor_.modes, {});
    const auto key = [](const DisplayMode& mode) {
      return std::tuple(mode.width, mode.height, !mode.interlaced, std::round(*mode.refresh_hz * 100));
    };
    std::ranges::sort(all, std::greater(), key);
    for (const DisplayMode& mode : all) {
      if (monitor_.modes.empty() || key(monitor_.modes.back()) != key(mode)) monitor_.modes.push_back(mode);
      if (mode.preferred) monitor_.modes.back() = mode;
    }
    return std::move(monitor_);
  }

 private:
  void add_flagged(std::string_view bits, std::span<const DisplayMode> modes) {
    for (std::size_t index = 0; index < modes.size(); ++index) {
      if ((Fields(bits).u8(index / 8) << index % 8 & 0x80) != 0) monitor_.modes.push_back(modes[index]);
    }
  }

  void add_standard_timings(std::string_view pairs) {
    constexpr std::array<std::pair<int, int>, 4> ratios{{{16, 10}, {4, 3}, {5, 4}, {16, 9}}};
    const Fields fields(pairs);
    for (std::size_t at = 0; at + 2 <= pairs.size(); at += 2) {
      // Unused places should hold ones. Some hold zeros or spaces.
      if (fields.u8(at) <= 1 || fields.u16(at) == 0x2020) continue;
      const int width = (fields.u8(at) + 31) * 8;
      const int ratio = fields.u8(at + 1) >> 6;
      const auto [across, down] = ratio == 0 && revision_ < 3 ? std::pair(1, 1) : ratios.at(ratio);
      const DisplayMode mode{width, width * down / across, 60 + (fields.u8(at + 1) & 63)};
      // Its rate is nominal: 800x600 at 60 Hz is the established timing of 60.32 Hz.
      const bool is_known = std::ranges::any_of(monitor_.modes, [&](const DisplayMode& known) {
        return known.width == mode.width && known.height == mode.height &&
               std::abs(*known.refresh_hz - *mode.refresh_hz) < 1;
      });
      if (!is_known) monitor_.modes.push_back(mode);
    }
  }

  void add_timing(DisplayMode mode, double clock_hz, int h_blank, double lines) {
    if (mode.width == 0 || mode.height == 0) return;
    mode.refresh_hz = clock_hz / ((mode.width + h_blank) * lines);
    monitor_.modes.push_back(mode);
  }

  void add_detailed_timing(const Fields& fields, bool preferred) {
    const auto high = [&](int low_at, int shared_at) { return fields.u8(low_at) | (fields.u8(shared_at) & 0xf0) << 4; };
    const auto low = [&](int low_at, int shared_at) { return fields.u8(low_at) | (fields.u8(shared_at) & 0x0f) << 8; };
    const bool interlaced = (fields.u8(17) & 0x80) != 0;
    add_timing({high(2, 4), high(5, 7) * (interlaced ? 2 : 1), {}, interlaced, preferred}, fields.u16(0) * 1e4,
               low(3, 4), high(5, 7) + low(6, 7) + (interlaced ? 0.5 : 0));
    // This size is finer than the one in centimetres, unless it is a placeholder such as 16 by 9.
    if (preferred && monitor_.width_mm && std::abs(high(12, 14) - *monitor_.width_mm) <= 10 &&
        std::abs(low(13, 14) - *monitor_.height_mm) <= 10) {
      monitor_.width_mm = high(12, 14);
      monitor_.height_mm = low(13, 14);
    }
  }

  void read_descriptor(std::string_view descriptor, bool preferred) {
    const Fields fields(descriptor);
    if (fields.u16(0) != 0) return add_detailed_timing(fields, preferred);
    switch (fields.u8(3)) {
      case 0xf7: add_flagged(descriptor.substr(6), diagnose::further_established_modes); break;
      case 0xfa: add_standard_timings(descriptor.substr(5, 12)); break;
      case 0xfc: monitor_.name += descriptor_text(descriptor.substr(5)); break;
      case 0xfe: last_text_ = descriptor_text(descriptor.substr(5)); break;
    }
  }

  void add_video_codes(std::string_view codes) {
    for (const std::uint8_t byte : codes) {
      // Up to 192, the top bit marks a native mode.
      const std::size_t index = byte > 192 ? byte - 193 + 127 : (byte & 0x7f) - 1;
      if (index < diagnose::video_code_modes.size()) monitor_.modes.push_back(diagnose::video_code_modes[index]);
    }
  }

  /// HDMI 1.4 gave the first 4K modes codes of its own.
  void read_hdmi_block(std::string_view payload) {
    const Fields fields(payload);
    if (payload.size() < 8 || fields.at(0, 3) != 0x000c03 || (fields.u8(7) & 0x20) == 0) return;
    const std::size_t lengths_at = 9 + ((fields.u8(7) & 0x80) != 0 ? 2 : 0) + ((fields.u8(7) & 0x40) != 0 ? 2 : 0);
    if (lengths_at >= payload.size()) return;
    constexpr std::string_view as_video_codes = "\x5f\x5e\x5d\x62";
    for (const char code : payload.substr(lengths_at + 1, fields.u8(lengths_at) >> 5)) {
      if (code >= 1 && code <= 4) add_video_codes(as_video_codes.substr(code - 1, 1));
    }
  }

  void read_cta(std::string_view block) {
    const Fields fields(block);
    const std::size_t timings_at = fields.u8(2);
    if (timings_at == 0) return;
    if (timings_at < 4 || timings_at >= block_size) throw IoError("its timings start outside it");
    for (std::size_t at = 4; fields.u8(1) >= 3 && at < timings_at;) {
      const int tag = fields.u8(at) >> 5;
      const std::string_view payload = block.substr(at + 1, fields.u8(at) & 31);
      at += 1 + payload.size();
      if (at > timings_at) throw IoError("a part is longer than its room");
      if (tag == 2) add_video_codes(payload);
      if (tag == 3) read_hdmi_block(payload);
      // Modes offered only in YCbCr 4:2:0.
      if (tag == 7 && payload.starts_with('\x0e')) add_video_codes(payload.substr(1));
    }
    for (std::size_t at = timings_at; at + descriptor_size < block_size; at += descriptor_size) {
      read_descriptor(block.substr(at, descriptor_size), false);
    }
  }

  void read_display_id(std::string_view block) {
    const std::string_view section = block.substr(5, std::min<std::size_t>(Fields(block).u8(2), 121));
    const Fields fields(section);
    for (std::size_t at = 0; at + 3 <= section.size();) {
      const int tag = fields.u8(at);
      const std::string_view payload = section.substr(at + 3, fields.u8(at + 2));
      if (payload.size() != fields.u8(at + 2)) throw IoError("a part is longer than its room");
      // Detailed timings of types I and VII differ in the clock's unit, and the latter's may be longer.
      const std::size_t size = 20 + (tag == 0x22 ? fields.u8(at + 1) >> 4 & 7 : 0);
      for (std::size_t start = 0; (tag == 0x03 || tag == 0x22) && start + size <= payload.size(); start += size) {
        const Fields timing(payload.substr(start));
        const DisplayMode mode{
            timing.u16(4) + 1, timing.u16(12) + 1, {}, (timing.u8(3) & 0x10) != 0, (timing.u8(3) & 0x80) != 0};
        add_timing(mode, static_cast<double>(timing.at(0, 3) + 1) * (tag == 0x03 ? 1e4 : 1e3), timing.u16(6) + 1,
                   (mode.height + timing.u16(14) + 1) / (mode.interlaced ? 2.0 : 1.0));
      }
      at += 3 + payload.size();
    }
  }

  Monitor monitor_;
  std::string last_text_;
  int revision_ = 0;
};

}  // namespace

Monitor parse_edid(std::string_view edid) {
  if (edid.size() < block_size) {
    throw IoError(fmt::format("the EDID is truncated: it has {} of at least {} bytes", edid.size(), block_size));
  }
  if (!edid.starts_with(edid_magic)) throw IoError("the EDID is damaged: it does not start as one");
  if (!sums_to_zero(edid.substr(0, block_size))) throw IoError("the EDID is damaged: its checksum is wrong");
  EdidReader reader;
  reader.read_base(edid.substr(0, block_size));

  const std::size_t declared = 1 + Fields(edid).u8(126);
  const std::size_t present = std::min<std::size_t>(edid.size() / block_size, 256);
  if (present < declared) reader.note(fmt::format("the EDID is truncated: it has {} of {} blocks", present, declared));
  // HDMI 2.1 monitors declare one extension for old sources' sake, and have more.
  for (std::size_t index = 1; index < (declared > 1 ? present : 1); ++index) {
    const std::string_view block = edid.substr(index * block_size, block_size);
    try {
      if (!sums_to_zero(block)) throw IoError("its checksum is wrong");
      reader.read_extension(block);
    } catch (const IoError& error) {
      reader.note(fmt::format("block {} of the EDID is damaged: {}", index, error.what()));
    }
  }
  return reader.finish();
}

}  // namespace isobit
