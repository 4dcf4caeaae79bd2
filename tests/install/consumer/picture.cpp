#include <cstdio>
#include <isobit/image.hpp>
#include <isobit/image_files.hpp>
#include <isobit/isobit.hpp>

int main() {
  namespace ib = isobit;
  const ib::Array grey = ib::gaussian_blur(ib::full({8, 8}, 77, ib::DType::u8, ib::Device::cpu()), 1);
  for (const ib::ImageFormat format : {ib::ImageFormat::png, ib::ImageFormat::jpeg}) {
    const ib::Array decoded = ib::decode_image(ib::encode_image(grey, {.format = format}), grey.device());
    std::printf("%d\n", ib::max(decoded).item<std::uint8_t>());
  }
}
