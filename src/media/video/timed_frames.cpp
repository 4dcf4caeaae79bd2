#include "media/video/timed_frames.hpp"

#include <cmath>

#include "media/binary.hpp"

namespace isobit::video {
namespace {

using std::uint64_t;

/// The elements' numbers, from RFC 9559 and, for the first two, RFC 8794.
enum Element : std::uint32_t {
  ebml = 0x1a45dfa3,
  doc_type = 0x4282,
  segment = 0x18538067,
  info = 0x1549a966,
  timestamp_scale = 0x2ad7b1,
  tracks = 0x1654ae6b,
  track_entry = 0xae,
  track_number = 0xd7,
  track_type = 0x83,
  codec_id = 0x86,
  default_duration = 0x23e383,
  video_settings = 0xe0,
  pixel_width = 0xb0,
  pixel_height = 0xba,
  uncompressed_four_cc = 0x2eb524,
  cluster = 0x1f43b675,
  timestamp = 0xe7,
  simple_block = 0xa3,
};

constexpr uint64_t unknown_length = (uint64_t{1} << 56) - 1;

/// `more` bytes of it are still to come.
std::string element(Element name, const std::string& content, uint64_t more = 0) {
  const int name_bytes = name > 0xffffff ? 4 : name > 0xffff ? 3 : name > 0xff ? 2 : 1;
  return big_endian(name, name_bytes) + '\x01' + big_endian(content.size() + more, 7) + content;
}

std::string number(Element name, uint64_t value) { return element(name, big_endian(value, 8)); }

}  // namespace

std::string timed_header(const Description& description) {
  // ffmpeg's codes for other planar formats: the planes, 11 for chroma that is halved both ways, and the depth.
  const std::string four_cc{'Y', description.has_alpha ? '4' : '3', 11, static_cast<char>(description.depth)};
  const std::string picture =
      number(pixel_width, description.size.width) + number(pixel_height, description.size.height) +
      element(uncompressed_four_cc, description.depth > 8 || description.has_alpha ? four_cc : "I420");
  // The encoder sets its level and its rate control by the mean rate.
  const std::string track = number(track_number, 1) + number(track_type, 1) + element(codec_id, "V_UNCOMPRESSED") +
                            number(default_duration, std::llround(1e9 / value_of(description.frame_rate))) +
                            element(video_settings, picture);
  return element(ebml, element(doc_type, "matroska")) + element(segment, "", unknown_length) +
         element(info, number(timestamp_scale, 1000)) + element(tracks, element(track_entry, track));
}

std::string timed_frame_header(std::int64_t microseconds, std::size_t bytes) {
  // Track 1, at the cluster's time, a key frame.
  const std::string block("\x81\0\0\x80", 4);
  return element(cluster, number(timestamp, microseconds) + element(simple_block, block, bytes), bytes);
}

}  // namespace isobit::video
