#include "media/video/container.hpp"

#include <algorithm>
#include <array>

namespace isobit::video {
namespace {

constexpr Container::Support mp4_sound{" aac mp3 ac3 eac3 alac ", "aac"};
constexpr Container::Support mp4_subtitles{" mov_text ", "mov_text"};
constexpr auto known_containers = std::to_array<Container>({
    {".mp4", "mp4", mp4_sound, mp4_subtitles},
    {".m4v", "mp4", mp4_sound, mp4_subtitles},
    {".mov", "mov", {" aac mp3 ac3 eac3 alac pcm_s16le pcm_s24le pcm_s16be pcm_s24be ", "aac"}, mp4_subtitles},
    {".mkv",
     "matroska",
     {" aac mp2 mp3 ac3 eac3 dts alac flac opus vorbis pcm_s16le pcm_s24le ", "aac"},
     {" subrip ass webvtt dvd_subtitle dvb_subtitle hdmv_pgs_subtitle ", "ass"}},
    {".webm", "webm", {" opus vorbis ", "libopus"}, {" webvtt ", "webvtt"}},
    {".avi", "avi", {" mp3 ac3 pcm_s16le ", "ac3"}},
    {".ts", "mpegts", {" aac mp2 mp3 ac3 eac3 ", "aac"}, {" dvb_subtitle dvb_teletext "}},
    {".flv", "flv", {" aac ", "aac"}},
    {".h264", "h264"},
    {".264", "h264"},
});

}  // namespace

std::span<const Container> containers() { return known_containers; }

const Container* container_of(std::string_view ending) {
  const auto* found = std::ranges::find(known_containers, ending, &Container::ending);
  return found == known_containers.end() ? nullptr : found;
}

}  // namespace isobit::video
