#include "media/opengl/texture_format.hpp"

#include <fmt/format.h>

#include <array>

#include "isobit/error.hpp"
#include "media/opengl/apis.hpp"

namespace isobit::opengl {
namespace {

struct Component {
  DType dtype;
  unsigned type;
};

Component component_of(int kind, int bits) {
  if (kind == gl_float) return bits <= 16 ? Component{DType::f16, gl_half_float} : Component{DType::f32, gl_float};
  const bool is_signed = kind == gl_int || kind == gl_signed_normalized;
  if (bits <= 8) return is_signed ? Component{DType::i8, gl_byte} : Component{DType::u8, gl_unsigned_byte};
  if (bits <= 16) return is_signed ? Component{DType::i16, gl_short} : Component{DType::u16, gl_unsigned_short};
  return is_signed ? Component{DType::i32, gl_int} : Component{DType::u32, gl_unsigned_int};
}

}  // namespace

TextureFormat texture_format(unsigned texture, int level) {
  const auto parameter = [&](unsigned name) {
    int value = -1;
    gl_api().glGetTexLevelParameteriv(gl_texture_2d, level, name, &value);
    // A level that no texture could have is an error of ours.
    if (value == -1) gl_api().glGetError();
    return value;
  };
  const int width = parameter(gl_texture_width);
  const int height = parameter(gl_texture_height);
  if (width <= 0 || height <= 0) throw ValueError(fmt::format("texture {} has no pixels at level {}", texture, level));
  if (parameter(gl_texture_depth_size) > 0) return {{height, width, 1}, DType::f32, gl_depth_component, gl_float};

  const int bits = parameter(gl_texture_red_size);
  if (bits == 0) throw ValueError(fmt::format("texture {} has neither a red channel nor depths", texture));
  int channels = 1;
  for (const int size : {gl_texture_green_size, gl_texture_blue_size, gl_texture_alpha_size}) {
    channels += parameter(size) > 0 ? 1 : 0;
  }
  const int kind = parameter(gl_texture_red_type);
  const std::array<unsigned, 4> formats =
      kind == gl_int || kind == gl_unsigned_int
          ? std::array<unsigned, 4>{gl_red_integer, gl_rg_integer, gl_rgb_integer, gl_rgba_integer}
          : std::array<unsigned, 4>{gl_red, gl_rg, gl_rgb, gl_rgba};
  const auto [dtype, type] = component_of(kind, bits);
  return {{height, width, channels}, dtype, formats.at(channels - 1), type};
}

}  // namespace isobit::opengl
