// Times the video pipeline and the OpenGL link on the preferred device.
// Usage: isobit_bench_video FOLDER [FRAMES], where FOLDER has room for that many 1080p frames.

#define GL_GLEXT_PROTOTYPES
#include <GL/glcorearb.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <isobit/image.hpp>
#include <isobit/isobit.hpp>
#include <isobit/opengl.hpp>
#include <isobit/video.hpp>

namespace ib = isobit;
namespace fs = std::filesystem;

namespace {

constexpr int width = 1920;
constexpr int height = 1080;

double median_seconds(int runs, const std::function<void()>& work) {
  work();
  std::vector<double> times;
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

ib::Array noise(const ib::Shape& shape, const ib::Device& device) {
  return ib::eval(ib::astype(ib::random_bits(ib::Key(1), shape, ib::DType::u32, device), ib::DType::u8));
}

void time_pipeline(const ib::Device& device, const fs::path& input, int frames) {
  constexpr double sigma = 2;
  const ib::Array picture = noise({height, width, 3}, device);
  ib::VideoWriter maker(input);
  for (int frame = 0; frame < frames; ++frame) maker.write(picture);
  maker.finish();

  const fs::path output = fs::path(input).replace_extension(".out.y4m");
  const double overlapped = median_seconds(3, [&] {
    ib::convert_video(input, output, {}, {.blur = sigma}, device);
    fs::remove(output);
  });
  const double in_turn = median_seconds(3, [&] {
    ib::VideoReader reader(input);
    ib::VideoWriter writer(output);
    while (const std::optional<ib::Array> frame = reader.read(device)) writer.write(ib::gaussian_blur(*frame, sigma));
    writer.finish();
    fs::remove(output);
  });
  fs::remove(input);
  fmt::print("blurring 1080p Y4M: {:.0f} frames/s; one frame at a time, {:.0f}\n", frames / overlapped,
             frames / in_turn);
}

void time_opengl(const ib::Device& device) {
  const ib::HeadlessGl context(device);
  const ib::Array pixels = noise({4 * height, 4 * width, 4}, device);
  GLuint buffer = 0;
  GLuint texture = 0;
  glGenBuffers(1, &buffer);
  glGenTextures(1, &texture);
  glBindTexture(GL_TEXTURE_2D, texture);
  for (const ib::Device& linked : {device, ib::Device::cpu()}) {
    ib::GlLink link(linked);
    const auto time = [&](const char* name, const std::function<void()>& work) {
      const double seconds = median_seconds(5, [&] {
        work();
        glFinish();
        device.finish();
      });
      fmt::print("{}, 8K, {} with {}: {:.2f} ms\n", name, link.is_direct() ? "directly" : "through the host",
                 context.renderer(), 1e3 * seconds);
    };
    time("write_buffer", [&] { link.write_buffer(buffer, pixels); });
    for (const auto& [name, format] : {std::pair("read_texture RGBA8", GL_RGBA8), {"read_texture RGB8", GL_RGB8}}) {
      glTexImage2D(GL_TEXTURE_2D, 0, format, 4 * width, 4 * height, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                   pixels.to_vector<std::uint8_t>().data());
      time(name, [&] { static_cast<void>(link.read_texture(texture).to(device)); });
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    fmt::print(stderr, "usage: isobit_bench_video FOLDER [FRAMES]\n");
    return 2;
  }
  const ib::Device device = ib::Device::preferred();
  fmt::print("{}: {}\n", device.name(), device.info().model);
  time_opengl(device);
  time_pipeline(device, fs::path(argv[1]) / "isobit_bench_video.y4m", argc > 2 ? std::stoi(argv[2]) : 300);
}
