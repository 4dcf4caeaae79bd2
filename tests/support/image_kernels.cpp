#include "support/image_kernels.hpp"

#include "isobit/image.hpp"
#include "isobit/isobit.hpp"
#include "isobit/panorama.hpp"
#include "isobit/stereo.hpp"

namespace isobit::test {

Array noise_image(const Shape& shape, DType dtype, const Device& device) {
  return eval(convert_image(uniform(Key(5), shape, DType::f32, {}, Device::cpu()), dtype)).to(device);
}

std::vector<Array> run_image_kernels(const Device& device) {
  const Array colour = noise_image({35, 91, 3}, DType::u8, device);
  const Array grey = noise_image({2, 11, 12, 1}, DType::f32, device);
  return {gaussian_blur(colour, 0.5, {BorderMode::constant, 9}),
          gaussian_blur(grey, 2),
          motion_blur(grey, 5, 60),
          resize(colour, 9, 10, {.method = ResizeMethod::lanczos}),
          cube_to_equirectangular(noise_image({6, 3, 3, 3}, DType::u8, device), 32),
          ball_to_equirectangular(noise_image({5, 5}, DType::u16, device), 32),
          equirectangular_to_cube(noise_image({4, 8, 2}, DType::f32, device), 5),
          max_intensity_view(noise_image({3, 4, 5}, DType::f32, device), {.angle = 40})};
}

}  // namespace isobit::test
