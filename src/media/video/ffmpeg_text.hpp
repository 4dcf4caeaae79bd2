#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reading what ffmpeg and ffprobe print.

namespace isobit::video {

/// What ffprobe says of a stream or a whole file, under its own names.
struct Facts {
  std::map<std::string, std::string, std::less<>> fields;

  /// Empty if absent or unknown.
  [[nodiscard]] std::string text(std::string_view name) const;
  [[nodiscard]] std::optional<double> number(std::string_view name) const;
};

struct Report {
  Facts container;
  std::vector<Facts> streams;
  std::vector<Facts> pixel_formats;
  std::vector<Facts> libraries;
};

/// The one with this name; empty if there is none.
Facts named(const std::vector<Facts>& list, std::string_view name);

/// From ffprobe's flat format.
Report read_report(const std::string& output);

/// Times are in seconds.
struct Packet {
  std::optional<double> time;
  std::optional<double> decoding_time;
  std::optional<double> duration;
  bool is_discarded = false;
};

inline constexpr const char* packet_entries = "packet=pts_time,dts_time,duration_time,flags";

/// From those entries, between commas.
Packet read_packet(std::string_view line);

/// From a line of the filter `metadata`, such as "frame:3    pts:100000  pts_time:0.1".
Facts read_stamp(const std::string& line);

/// The cause that a log gives, as one printable line. Empty if it gives none.
std::string complaint_in(const std::string& log);

}  // namespace isobit::video
