#pragma once

#include "isobit/array.hpp"

namespace isobit::opengl {

/// How a texture's pixels become an array.
struct TextureFormat {
  Shape shape;
  DType dtype;
  /// The arguments of glGetTexImage.
  unsigned format;
  unsigned type;
};

/// Of the bound GL_TEXTURE_2D, which messages call `texture`. Throws `ValueError` if the level has no pixels to read.
TextureFormat texture_format(unsigned texture, int level);

}  // namespace isobit::opengl
