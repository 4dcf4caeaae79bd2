#pragma once

#include <cmath>
#include <functional>

#include "isobit/paths.hpp"
#include "support/checks.hpp"

namespace isobit::test {

/// A drawing in host memory.
struct Picture {
  explicit Picture(const Array& array)
      : height(static_cast<int>(array.shape()[0])),
        width(static_cast<int>(array.shape()[1])),
        bytes(array.to_vector<std::uint8_t>()) {}
  explicit Picture(const paths::Scene& scene, const Device& device = Device::cpu())
      : Picture(paths::draw(scene, {}, device)) {}

  [[nodiscard]] std::array<int, 4> at(int x, int y) const {
    const std::uint8_t* pixel = &bytes.at(4 * (static_cast<std::size_t>(y) * width + x));
    return {pixel[0], pixel[1], pixel[2], pixel[3]};
  }
  [[nodiscard]] int alpha(int x, int y) const { return at(x, y)[3]; }

  /// In pixels.
  [[nodiscard]] double area() const {
    double total = 0;
    for (std::size_t k = 3; k < bytes.size(); k += 4) total += bytes[k];
    return total / 255;
  }

  int height;
  int width;
  std::vector<std::uint8_t> bytes;
};

/// In levels of alpha.
struct Deviation {
  double mean = 0;
  double largest = 0;
};

/// `coverage` gives the true share of the pixel whose upper left corner it is told.
inline Deviation deviation(const Picture& picture, const std::function<double(int, int)>& coverage) {
  Deviation result;
  for (int y = 0; y < picture.height; ++y) {
    for (int x = 0; x < picture.width; ++x) {
      const double error = std::abs(picture.alpha(x, y) - 255 * coverage(x, y));
      result.mean += error / (picture.width * picture.height);
      result.largest = std::max(result.largest, error);
    }
  }
  return result;
}

/// The share of 256 points of a pixel, no two in one row or column, that are inside.
inline double sampled(int x, int y, const std::function<bool(paths::Point)>& inside) {
  int count = 0;
  for (int k = 0; k < 256; ++k) count += inside({x + (k + 0.5) / 256, y + (k * 159 % 256 + 0.5) / 256}) ? 1 : 0;
  return count / 256.0;
}

}  // namespace isobit::test
