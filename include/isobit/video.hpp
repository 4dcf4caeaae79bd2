#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "isobit/colour.hpp"
#include "isobit/io.hpp"
#include "isobit/print.hpp"

// Video files, in the library isobit::media. Y4M and raw YUV are read and written directly, and all else through the
// programs ffmpeg and ffprobe. A bad file, or an ffmpeg that is missing or fails, gives an `IoError` that names the
// file and the cause. See docs/video.md.

namespace isobit {

/// The most pixels that a frame may have: twice the width and height of 8K.
inline constexpr std::int64_t max_frame_pixels = std::int64_t{1} << 27;

struct FrameSize {
  std::int64_t width = 0;
  std::int64_t height = 0;

  bool operator==(const FrameSize&) const = default;
};

/// A ratio of two integers from 1 to 2^31 - 1.
struct VideoRatio {
  std::int64_t numerator = 1;
  std::int64_t denominator = 1;

  bool operator==(const VideoRatio&) const = default;
};

struct VideoInfo {
  FrameSize size;
  /// Frames a second, in lowest terms. The mean, if it varies.
  VideoRatio frame_rate{25, 1};
  /// A pixel's width over its height, in lowest terms.
  VideoRatio pixel_aspect{1, 1};
  YuvFormat format;
  /// Unknown for a pipe, and an estimate for a compressed input.
  std::optional<std::int64_t> frames = std::nullopt;
  bool has_sound = false;
};

/// For an input, these replace what the file says or custom suggests, and a `size` marks it as raw. For an output, they
/// say what to write.
struct VideoSettings {
  std::optional<FrameSize> size = std::nullopt;
  std::optional<VideoRatio> frame_rate = std::nullopt;
  std::optional<YuvLayout> layout = std::nullopt;
  std::optional<YuvMatrix> matrix = std::nullopt;
  std::optional<YuvRange> range = std::nullopt;
};

enum class VideoEncoder : std::uint8_t {
  automatic,  ///< NVENC if a trial frame succeeds. Otherwise software, with a note that says why.
  nvenc,
  software,
};

/// From "auto", "nvenc" or "software". Throws `ValueError` for another name.
VideoEncoder video_encoder_from_name(std::string_view name);

/// Told, on the calling thread, of whatever is lost or might surprise.
using VideoNotes = std::function<void(std::string_view)>;

/// What an output goes without. By default each is kept, and a file that has no place for alpha or a stream is refused.
struct VideoLosses {
  bool sound = false;
  /// Subtitles, covers and further videos.
  bool streams = false;
  /// Transparent pixels are laid on black.
  bool alpha = false;
  /// Samples get 8 bits, and HDR is tone-mapped.
  bool depth = false;
};

/// From the members' names between commas, as in "alpha,depth". Throws `ValueError` for another name.
VideoLosses video_losses_from_names(std::string_view names);

struct VideoOptions {
  VideoSettings output = {};
  VideoEncoder encoder = VideoEncoder::automatic;
  /// The encoder's constant rate factor, from 0 (the best) to 51.
  int crf = 18;
  VideoNotes on_note = print_note;
  VideoLosses drop = {};
};

struct VideoReport {
  /// What was written, with the exact number of frames.
  VideoInfo output;
  /// ffmpeg's name for it, such as "libx264"; empty for Y4M and raw files.
  std::string encoder;
};

/// Reads each frame once, in order and in constant memory, with 8 bits and HDR tone-mapped. Use it from one thread at a
/// time.
class VideoReader {
 public:
  explicit VideoReader(const std::filesystem::path& path, const VideoSettings& settings = {},
                       const VideoNotes& on_note = print_note);
  VideoReader(VideoReader&&) noexcept;
  VideoReader& operator=(VideoReader&&) noexcept;
  ~VideoReader();

  [[nodiscard]] const VideoInfo& info() const;

  /// The next frame as u8 of shape (height, width, 3), or nothing after the last. Throws `IoError` if it has
  /// transparent pixels.
  std::optional<Array> read(const Device& device = Device::preferred());
  /// The same with alpha as a fourth channel.
  std::optional<Array> read_rgba(const Device& device = Device::preferred());
  /// The next frame's own bytes, in `info().format`.
  std::optional<Array> read_yuv(const Device& device = Device::preferred());

  /// Of the last frame read, in seconds after the first.
  [[nodiscard]] double time() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Writes frames in order, in constant memory. The name's ending chooses the kind of file, which appears only when
/// `finish` succeeds. Use it from one thread at a time.
class VideoWriter {
 public:
  /// The first frame sets the size, unless the options do. `sound_from` is a file whose sound the video gets.
  explicit VideoWriter(const std::filesystem::path& path, const VideoOptions& options = {},
                       const std::optional<std::filesystem::path>& sound_from = std::nullopt);
  VideoWriter(VideoWriter&&) noexcept;
  VideoWriter& operator=(VideoWriter&&) noexcept;
  ~VideoWriter();

  /// Takes one picture that `rgb_to_yuv` accepts. Throws `ShapeError` if its size is not the video's, and `ValueError`
  /// for transparency that the file cannot hold or floats that do not run from 0 to 1. With a `time` in seconds for
  /// every frame, the rate may vary.
  void write(const Array& picture, std::optional<double> time = std::nullopt);

  /// Throws `IoError` if there was no frame.
  VideoReport finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// What `convert_video` does between reading and writing, beside the change of size that `VideoOptions` asks for.
struct VideoConversion {
  /// Raw frames have the output's size and layout, unless these say otherwise.
  VideoSettings input = {};
  /// The sigma of a Gaussian blur, in the output's pixels.
  double blur = 0;
};

/// Resizes, blurs and recodes each frame, and keeps its time, the sound, subtitles and tags. Frames that need no
/// change keep their bytes. The output may not be the input. `progress` counts frames, and its total is 0 while that is
/// unknown.
VideoReport convert_video(const std::filesystem::path& input, const std::filesystem::path& output,
                          const VideoOptions& options = {}, const VideoConversion& conversion = {},
                          const Device& device = Device::preferred(), const Progress& progress = {});

/// The same, for a caller who chooses the device once the size of the work is known.
using VideoDeviceChoice = std::function<Device(const VideoInfo& input, const VideoInfo& output)>;
VideoReport convert_video(const std::filesystem::path& input, const std::filesystem::path& output,
                          const VideoOptions& options, const VideoConversion& conversion,
                          const VideoDeviceChoice& choose_device, const Progress& progress = {});

}  // namespace isobit
