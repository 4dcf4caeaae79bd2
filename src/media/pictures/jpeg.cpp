#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string_view>
#include <type_traits>

// These two need <cstdio> first, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "base/host_memory.hpp"
#include "base/shape.hpp"
#include "base/thread_pool.hpp"
#include "media/binary.hpp"
#include "media/pictures/codecs.hpp"
#include "media/pictures/exif.hpp"

#ifndef LIBJPEG_TURBO_VERSION
#error "Isobit needs libjpeg-turbo: IJG's libjpeg decodes to other pixels. See docs/install.md."
#endif

namespace isobit::pictures {
namespace {

/// What the library's callbacks share.
struct Client {
  ErrorTrap trap;
  std::string output;
  std::array<unsigned char, 1 << 14> piece{};

  /// Moves the start of the piece to the output. False if there is too little memory.
  bool keep(std::size_t size) noexcept {
    try {
      output += text_of(piece.data(), size);
      return true;
    } catch (const std::bad_alloc&) {
      return false;
    }
  }
};

template <class Info>
Client& client_of(Info* info) {
  return *static_cast<Client*>(info->client_data);
}

[[noreturn]] void fail(j_common_ptr info) {
  ErrorTrap& trap = client_of(info).trap;
  if (info->err->msg_code == JWRN_JPEG_EOF) trap.spring("the JPEG file is truncated");
  std::array<char, JMSG_LENGTH_MAX> reason{};
  info->err->format_message(info, reason.data());
  trap.spring(info->is_decompressor != 0 ? "cannot decode the JPEG file: " : "cannot encode a JPEG file: ",
              reason.data());
}

/// After most warnings the library would carry on with invented pixels. Cameras commonly cause the harmless ones.
void judge_message(j_common_ptr info, int level) {
  const int code = info->err->msg_code;
  const bool is_harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL ||
                           code == JWRN_ADOBE_XFORM || code == JWRN_BOGUS_ICC;
  if (level < 0 && !is_harmless) fail(info);
}

/// Each scan of a few bytes can cost a pass over the whole image. Encoders write about ten.
void limit_scans(j_common_ptr info) {
  if (reinterpret_cast<j_decompress_ptr>(info)->input_scan_number > 256) {
    client_of(info).trap.spring("the JPEG file has more than 256 scans");
  }
}

template <class Info>
struct JpegCodec {
  JpegCodec() {
    info.err = jpeg_std_error(&errors);
    errors.error_exit = fail;
    errors.emit_message = judge_message;
    info.client_data = &client;
    client.trap.run([&] {
      if constexpr (std::is_same_v<Info, jpeg_compress_struct>) {
        jpeg_create_compress(&info);
      } else {
        jpeg_create_decompress(&info);
      }
    });
  }
  JpegCodec(const JpegCodec&) = delete;
  JpegCodec& operator=(const JpegCodec&) = delete;
  ~JpegCodec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&info)); }

  Client client;
  jpeg_error_mgr errors{};
  Info info{};
};

constexpr int exif_marker = JPEG_APP0 + 1;
/// The multi-picture index has it too.
constexpr int profile_marker = JPEG_APP0 + 2;
constexpr std::string_view exif_label("Exif\0\0", 6);
constexpr double inches_per_metre = 1 / 0.0254;

/// What follows `label` in the first such segment. Empty if there is none.
std::string_view segment(const jpeg_decompress_struct& info, int kind, std::string_view label) {
  for (jpeg_saved_marker_ptr marker = info.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data = text_of(marker->data, marker->data_length);
    if (marker->marker == kind && data.starts_with(label)) return data.substr(label.size());
  }
  return {};
}

void read_labels(JpegCodec<jpeg_decompress_struct>& codec, Raster& raster) {
  jpeg_decompress_struct& info = codec.info;
  Labels& labels = raster.labels;
  const std::string_view exif = segment(info, exif_marker, exif_label);
  raster.orientation = exif_orientation(exif);
  raster.frames = std::max(count_views(segment(info, profile_marker, {"MPF\0", 4})), 1);
  labels.exif = exif_texts(exif);
  labels.comment = segment(info, JPEG_COM, "");
  const double units_per_metre = info.density_unit == 1 ? inches_per_metre : info.density_unit == 2 ? 100 : 0;
  labels.pixels_per_metre_across = info.X_density * units_per_metre;
  labels.pixels_per_metre_down = info.Y_density * units_per_metre;

  unsigned char* profile = nullptr;
  unsigned size = 0;
  codec.client.trap.run([&] { jpeg_read_icc_profile(&info, &profile, &size); });
  const std::unique_ptr<unsigned char, void (*)(void*)> owner(profile, std::free);
  labels.profile = text_of(profile, size);
}

void set_density(jpeg_compress_struct& info, const Labels& labels) {
  if (labels.pixels_per_metre_across == 0) return;
  const auto per_inch = [](double per_metre) {
    return static_cast<UINT16>(std::clamp(std::round(per_metre / inches_per_metre), 1.0, 65535.0));
  };
  info.density_unit = 1;
  info.X_density = per_inch(labels.pixels_per_metre_across);
  info.Y_density = per_inch(labels.pixels_per_metre_down);
}

void write_labels(jpeg_compress_struct& info, const Raster& raster, std::string_view exif_segment) {
  const Labels& labels = raster.labels;
  const auto size = [](std::string_view data) { return static_cast<unsigned>(data.size()); };
  if (!labels.exif.empty()) jpeg_write_marker(&info, exif_marker, bytes_of(exif_segment), size(exif_segment));
  if (const auto profile = labels.profile_for(raster.channels); !profile.empty()) {
    jpeg_write_icc_profile(&info, bytes_of(profile), size(profile));
  }
  if (!labels.comment.empty()) jpeg_write_marker(&info, JPEG_COM, bytes_of(labels.comment), size(labels.comment));
}

/// Files hold inks as Adobe's programs write them, with 255 for none.
void rgb_from_inks(const unsigned char* inks, unsigned char* rgb, std::int64_t width) {
  for (std::int64_t x = 0; x < width; ++x, inks += 4) {
    for (int c = 0; c < 3; ++c) *rgb++ = static_cast<unsigned char>((inks[c] * inks[3] + 127) / 255);
  }
}

void start_piece(j_compress_ptr info) {
  info->dest->next_output_byte = client_of(info).piece.data();
  info->dest->free_in_buffer = client_of(info).piece.size();
}

void keep_piece(j_compress_ptr info, std::size_t unused) {
  Client& client = client_of(info);
  if (!client.keep(client.piece.size() - unused)) client.trap.spring("cannot encode a JPEG file: out of memory");
  start_piece(info);
}

/// For DC and AC coefficients, of brightness and then of colour.
using HuffmanTables = std::array<JHUFF_TBL, 4>;

/// Gives every symbol a code, at the expense of the rarest that have one.
void complete(JHUFF_TBL& table, bool is_ac) {
  constexpr int longest = 16;
  std::array<int, 256> lengths{};
  for (int symbol = 0; symbol < 256; ++symbol) {
    // AC's symbols are a run of zeros and a size, or else the end of a block or 16 zeros.
    const bool exists = is_ac ? (symbol % 16 >= 1 && symbol % 16 <= 10) || symbol % 0xf0 == 0 : symbol <= 11;
    lengths[symbol] = exists ? longest : 0;
  }
  for (int length = 1, at = 0; length <= longest; ++length) {
    for (int k = 0; k < table.bits[length]; ++k) lengths[table.huffval[at++]] = length;
  }
  const auto add_share = [](int sum, int length) { return sum + (length > 0 ? 1 << (longest - length) : 0); };
  // The code of all ones is reserved.
  while (std::accumulate(lengths.begin(), lengths.end(), 0, add_share) >= 1 << longest) {
    ++*std::ranges::max_element(lengths, {}, [](int length) { return length % longest; });
  }
  for (int length = 1, at = 0; length <= longest; ++length) {
    table.bits[length] = static_cast<UINT8>(std::ranges::count(lengths, length));
    for (int symbol = 0; symbol < 256; ++symbol) {
      if (lengths[symbol] == length) table.huffval[at++] = static_cast<UINT8>(symbol);
    }
  }
  table.sent_table = FALSE;
}

/// Makes a file of some of a picture's rows.
class JpegWriter {
 public:
  JpegWriter(const Raster& raster, int quality) : raster_(raster) {
    destination_.init_destination = start_piece;
    destination_.empty_output_buffer = [](j_compress_ptr info) -> boolean {
      keep_piece(info, 0);
      return TRUE;
    };
    destination_.term_destination = [](j_compress_ptr info) { keep_piece(info, info->dest->free_in_buffer); };
    info_.dest = &destination_;
    info_.image_width = static_cast<JDIMENSION>(raster.width);
    info_.input_components = raster.channels;
    info_.in_color_space = raster.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    codec_.client.trap.run([&] {
      jpeg_set_defaults(&info_);
      jpeg_set_quality(&info_, quality, TRUE);
    });
    info_.dct_method = JDCT_ISLOW;
    info_.optimize_coding = TRUE;
    if (quality >= 90) info_.comp_info[0].h_samp_factor = info_.comp_info[0].v_samp_factor = 1;
    set_density(info_, raster.labels);
  }

  /// Those that suit the rows written last, and serve any others.
  HuffmanTables tables() {
    HuffmanTables found;
    for (std::size_t k = 0; k < found.size(); ++k) complete(found[k] = table(k), k % 2 == 1);
    return found;
  }

  /// For a band of a file that starts afresh every `rows` rows.
  void set_band(const HuffmanTables& tables, std::int64_t rows) {
    for (std::size_t k = 0; k < tables.size(); ++k) table(k) = tables[k];
    info_.optimize_coding = FALSE;
    info_.restart_in_rows = static_cast<int>(rows / DCTSIZE / info_.comp_info[0].v_samp_factor);
  }

  std::string write(std::int64_t rows, const std::function<std::int64_t(std::int64_t)>& source_row) {
    const std::string exif = std::string(exif_label) + raster_.labels.exif;
    info_.image_height = static_cast<JDIMENSION>(rows);
    codec_.client.trap.run([&] {
      jpeg_start_compress(&info_, TRUE);
      if (source_row(0) == 0) write_labels(info_, raster_, exif);
      for (std::int64_t y = 0; y < rows; ++y) {
        unsigned char* row = raster_.row(source_row(y));
        jpeg_write_scanlines(&info_, &row, 1);
      }
      jpeg_finish_compress(&info_);
    });
    return std::move(codec_.client.output);
  }

 private:
  JHUFF_TBL& table(std::size_t k) { return *(k % 2 == 0 ? info_.dc_huff_tbl_ptrs : info_.ac_huff_tbl_ptrs)[k / 2]; }

  const Raster& raster_;
  jpeg_destination_mgr destination_{};
  JpegCodec<jpeg_compress_struct> codec_;
  jpeg_compress_struct& info_ = codec_.info;
};

/// Where a segment starts in a file of ours.
std::size_t find_segment(std::string_view file, std::uint32_t marker) {
  std::size_t at = 2;
  while (number_at(file, at, 2) != marker) at += 2 + number_at(file, at + 2, 2);
  return at;
}

/// The first band's head, and the data of all, between restart markers.
std::vector<std::byte> join_bands(std::vector<std::string> bands, std::int64_t height) {
  constexpr std::uint32_t baseline_frame = 0xffc0;
  constexpr std::uint32_t scan = 0xffda;
  bands[0].replace(find_segment(bands[0], baseline_frame) + 5, 2, big_endian(height, 2));
  std::vector<std::byte> file;
  file.reserve(total_size(bands));
  append_bytes(file, bands[0]);
  for (std::size_t k = 1; k < bands.size(); ++k) {
    // In place of the mark that ends a file.
    file.back() = static_cast<std::byte>(JPEG_RST0 + (k - 1) % 8);
    const std::string_view band = bands[k];
    const std::size_t start = find_segment(band, scan);
    append_bytes(file, band.substr(start + 2 + number_at(band, start + 2, 2)));
  }
  return file;
}

}  // namespace

void check_jpeg_start(std::span<const std::byte> start, std::int64_t max_pixels) {
  JpegCodec<jpeg_decompress_struct> codec;
  try {
    codec.client.trap.run([&] {
      jpeg_mem_src(&codec.info, reinterpret_cast<const unsigned char*>(start.data()), start.size());
      jpeg_read_header(&codec.info, TRUE);
    });
  } catch (const IoError&) {
    return;
  }
  check_pixel_limit(codec.info.image_height, codec.info.image_width, max_pixels);
}

Raster decode_jpeg(std::span<const std::byte> content, std::int64_t max_pixels) {
  jpeg_progress_mgr progress{};
  progress.progress_monitor = limit_scans;
  JpegCodec<jpeg_decompress_struct> codec;
  jpeg_decompress_struct& info = codec.info;
  bool keeps_coefficients = false;
  codec.client.trap.run([&] {
    info.progress = &progress;
    jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(content.data()), content.size());
    for (const int marker : {exif_marker, profile_marker, JPEG_COM}) jpeg_save_markers(&info, marker, 0xffff);
    jpeg_read_header(&info, TRUE);
    keeps_coefficients = jpeg_has_multiple_scans(&info) != 0;
  });
  if (info.out_color_space == JCS_UNKNOWN) {
    throw IoError(fmt::format("the JPEG file has {} components, which stand for no colours", info.num_components));
  }
  Raster raster(info.image_height, info.image_width, info.num_components == 1 ? 1 : 3, DType::u8, max_pixels);
  read_labels(codec, raster);
  if (info.out_color_space == JCS_CMYK && !raster.labels.profile.empty()) {
    throw IoError(
        "the JPEG file holds CMYK inks, whose colours only its profile tells; convert it to RGB first, as with "
        "`jpgicc IN OUT` of Little CMS");
  }
  if (keeps_coefficients &&
      !host_has_room(raster.bytes().size() + sizeof(JCOEF) * raster.height * raster.width * info.num_components)) {
    throw MemoryError(fmt::format("the host has too little memory for a progressive JPEG image of {}x{} pixels",
                                  raster.width, raster.height));
  }

  // The one transform that gives the same pixels on every processor. Smoothing differs between releases.
  info.dct_method = JDCT_ISLOW;
  info.do_fancy_upsampling = TRUE;
  info.do_block_smoothing = FALSE;
  std::vector<unsigned char> inks(info.out_color_space == JCS_CMYK ? 4 * raster.width : 0);
  codec.client.trap.run([&] {
    jpeg_start_decompress(&info);
    for (std::int64_t y = 0; y < raster.height; ++y) {
      unsigned char* row = inks.empty() ? raster.row(y) : inks.data();
      jpeg_read_scanlines(&info, &row, 1);
      if (!inks.empty()) rgb_from_inks(row, raster.row(y), raster.width);
    }
    jpeg_finish_decompress(&info);
  });
  return raster;
}

std::vector<std::byte> encode_jpeg(const Raster& raster, int quality) {
  if (std::max(raster.height, raster.width) > JPEG_MAX_DIMENSION) {
    throw IoError(fmt::format("the image is {}x{}, but JPEG allows at most {} pixels each way; use PNG", raster.width,
                              raster.height, JPEG_MAX_DIMENSION));
  }
  // Fitting the codes to a picture takes longer than writing it, and one core. So a tall one's are fitted to a sample
  // of its strips, and its bands are then written on all cores. The pixels are the same either way.
  constexpr std::int64_t strip = 2 * DCTSIZE;
  constexpr std::int64_t band_pixels = 1 << 17;
  const std::int64_t stride = std::min<std::int64_t>(raster.height / strip / 8, 32);
  JpegWriter sampler(raster, quality);
  if (stride < 4) return join_bands({sampler.write(raster.height, std::identity())}, raster.height);
  sampler.write(raster.height / strip / stride * strip,
                [&](std::int64_t y) { return (y / strip * stride + stride / 2) * strip + y % strip; });
  const HuffmanTables tables = sampler.tables();
  const std::int64_t rows = ceil_div(band_pixels, raster.width * strip) * strip;
  std::vector<std::string> bands(ceil_div(raster.height, rows));
  parallel_for(std::ssize(bands), available_cpus(), [&](std::int64_t band) {
    JpegWriter writer(raster, quality);
    writer.set_band(tables, rows);
    bands[band] =
        writer.write(std::min(rows, raster.height - band * rows), [&](std::int64_t y) { return band * rows + y; });
  });
  return join_bands(std::move(bands), raster.height);
}

}  // namespace isobit::pictures
