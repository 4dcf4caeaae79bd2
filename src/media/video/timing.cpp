#include "media/video/timing.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>

namespace isobit::video {
namespace {

/// In seconds. Matroska and FLV round times to milliseconds.
constexpr double rounding = 0.00101;

/// A rate that the packets may turn out to keep.
struct Beat {
  VideoRatio rate;
  int packets_per_frame = 1;
  bool is_kept = true;

  [[nodiscard]] double packet_rate() const { return packets_per_frame * value_of(rate); }
};

class Survey {
 public:
  Survey(std::vector<Beat> beats, bool has_hidden_frames)
      : beats_(std::move(beats)), has_hidden_frames_(has_hidden_frames) {}

  /// `stamp` is one of the packet's two times.
  void add(const Packet& packet, std::optional<double> stamp) {
    // Reordered frames go back by less.
    constexpr double restart = 1;
    if (packet.is_discarded || !stamp) return;
    const double time = *stamp;
    if (count_ > 0 && has_hidden_frames_ && std::abs(time - last_) < rounding) return;
    if (packet.decoding_time) {
      restarts_ = restarts_ || *packet.decoding_time < decoded_ - restart;
      decoded_ = *packet.decoding_time;
    }
    if (count_++ == 0) origin_ = first_ = last_ = time;
    first_ = std::min(first_, time);
    if (time >= last_) {
      last_ = time;
      last_duration_ = packet.duration.value_or(0);
    }
    for (Beat& beat : beats_) {
      beat.is_kept = beat.is_kept && std::abs(std::remainder(time - origin_, 1 / beat.packet_rate())) < rounding;
    }
  }

  [[nodiscard]] std::int64_t packets() const { return count_; }

  [[nodiscard]] Timing timing(VideoRatio guess) const {
    if (count_ == 0) return {guess};
    if (restarts_ || last_ == first_) return {guess, restarts_ ? Pace::restarting : Pace::even, count_};
    const auto count = static_cast<double>(count_);
    const double span = last_ - first_;
    for (const Beat& beat : beats_) {
      if (beat.is_kept && std::round(span * beat.packet_rate()) + 1 == count) {
        return {beat.rate, Pace::even, count_ / beat.packets_per_frame};
      }
    }
    const double mean = count / (span + (last_duration_ > 0 ? last_duration_ : span / (count - 1)));
    for (const Beat& beat : beats_) {
      // Two packets a frame are told by a rough match.
      if (std::abs(mean / beat.packet_rate() - 1) < (beat.packets_per_frame == 1 ? 0.001 : 0.05)) {
        return {beat.rate, Pace::uneven, count_ / beat.packets_per_frame};
      }
    }
    return {reduced({std::llround(std::clamp(mean * 1000, 1.0, 1e9)), 1000}), Pace::uneven, count_};
  }

 private:
  std::vector<Beat> beats_;
  bool has_hidden_frames_;
  bool restarts_ = false;
  std::int64_t count_ = 0;
  double origin_ = 0;
  double first_ = 0;
  double last_ = 0;
  double last_duration_ = 0;
  double decoded_ = -HUGE_VAL;
};

std::vector<Beat> likely_beats(const Facts& video, VideoRatio guess, bool is_interlaced) {
  std::vector<Beat> beats{{guess}};
  for (const char* name : {"r_frame_rate", "avg_frame_rate"}) {
    if (const auto rate = parse_ratio(video.text(name), '/')) beats.push_back({*rate});
  }
  if (!is_interlaced || video.text("codec_name") != "h264") return beats;
  // H.264 may give each field a packet. No interlaced format has 45 frames a second, so such a rate counts fields.
  std::erase_if(beats, [](const Beat& beat) { return value_of(beat.rate) > 45; });
  for (std::size_t k = 0, count = beats.size(); k < count; ++k) beats.push_back({beats[k].rate, 2});
  return beats;
}

Arguments listing_arguments() {
  // The capital leaves out cover pictures.
  Arguments arguments{"-of", "csv=p=0", "-show_entries", packet_entries, "-select_streams", "V:0"};
  append(arguments, {"-max_pixels", std::to_string(2 * max_frame_pixels)});
  append(arguments, input_arguments(3));
  return arguments;
}

}  // namespace

PacketListing::PacketListing(const Descriptor& file, const Waiting& waiting)
    : waiting_(waiting),
      ffprobe_("ffprobe", listing_arguments(), {{STDOUT_FILENO, &channel_.theirs}, {3, &file}}, waiting) {
  channel_.theirs = {};
}

Timing PacketListing::timing(const Facts& video, VideoRatio guess, bool is_interlaced) {
  ByteStream lines(std::move(channel_.ours), waiting_);
  // VP8 stores frames that are only referred to, a tick after the one before.
  Survey shown(likely_beats(video, guess, is_interlaced), video.text("codec_name") == "vp8");
  // AVI and MPEG's program streams tell of some frames, or of all, only when to decode them.
  Survey decoded = shown;
  std::string piece(1 << 16, '\0');
  std::string text;
  while (const std::size_t count = lines.read(std::as_writable_bytes(std::span(piece)))) {
    text.append(piece, 0, count);
    std::size_t start = 0;
    for (std::size_t end = 0; (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
      const Packet packet = read_packet(std::string_view(text).substr(start, end - start));
      shown.add(packet, packet.time);
      decoded.add(packet, packet.decoding_time);
    }
    text.erase(0, start);
    if (waiting_) waiting_();
  }
  ffprobe_.wait();
  return (decoded.packets() > shown.packets() ? decoded : shown).timing(guess);
}

}  // namespace isobit::video
