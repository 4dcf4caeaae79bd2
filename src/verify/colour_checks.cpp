#include <fmt/format.h>

#include "isobit/colour.hpp"
#include "verify/checks.hpp"
#include "verify/inputs.hpp"

namespace isobit::checks {
namespace {

constexpr std::int64_t width = 263;
constexpr std::int64_t height = 7;

Array random_bytes(const Device& device, const Shape& shape) {
  const std::vector<std::int64_t> values = index_values(Device::cpu(), shape, 0, 256).to_vector<std::int64_t>();
  return from_host(std::vector<std::uint8_t>(values.begin(), values.end()), shape, device);
}

std::vector<Check> colour(const Device& device) {
  using enum YuvLayout;
  using enum YuvMatrix;
  using enum YuvRange;
  using enum ChromaSiting;
  const Array pictures = random_bytes(device, {2, height, width, 3});
  std::vector<Check> checks;
  for (const YuvFormat& format : {YuvFormat{i420, bt601, limited, centre}, YuvFormat{i420, bt709, limited, left},
                                  YuvFormat{nv12, bt709, full, top_left}, YuvFormat{i422, bt601, full, left},
                                  YuvFormat{i444, bt709, limited, left}, YuvFormat{mono, bt601, limited, left}}) {
    const std::string name = fmt::format("{}_{}_{}_{}", yuv_name(format.layout), yuv_name(format.matrix),
                                         yuv_name(format.range), yuv_name(format.siting));
    const Array frames = random_bytes(device, {2, yuv_frame_bytes(width, height, format.layout)});
    checks.push_back({"yuv_to_rgb/" + name, yuv_to_rgb(frames, width, height, format)});
    checks.push_back({"rgb_to_yuv/" + name, rgb_to_yuv(pictures, format)});
  }
  return checks;
}

}  // namespace

std::vector<Batch> colour_batches() { return {{"colour", false, colour}}; }

}  // namespace isobit::checks
