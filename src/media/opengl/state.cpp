#include "media/opengl/state.hpp"

#include <fmt/format.h>

#include "isobit/error.hpp"

namespace isobit::opengl {
namespace {

int integer(unsigned name) {
  int value = 0;
  gl_api().glGetIntegerv(name, &value);
  return value;
}

/// The targets for copies are also the names of their bindings.
int bound_to(unsigned target) {
  return integer(target == gl_pixel_pack_buffer ? unsigned{gl_pixel_pack_buffer_binding} : target);
}

void clear_our_error() { gl_api().glGetError(); }

}  // namespace

BoundBuffer::BoundBuffer(unsigned target, unsigned buffer) : target_(target), previous_(bound_to(target)) {
  // glIsBuffer would deny a new name that has not been bound yet.
  if (buffer != 0) {
    gl_api().glBindBuffer(target, buffer);
    if (static_cast<unsigned>(bound_to(target)) == buffer) return;
    clear_our_error();
  }
  throw ValueError(fmt::format("{} is not a buffer of the current OpenGL context", buffer));
}

BoundBuffer::~BoundBuffer() { gl_api().glBindBuffer(target_, previous_); }

std::int64_t BoundBuffer::parameter(unsigned name) const {
  std::int64_t value = 0;
  gl_api().glGetBufferParameteri64v(target_, name, &value);
  return value;
}

bool BoundBuffer::allocate(std::int64_t bytes, unsigned usage) const {
  gl_api().glBufferData(target_, bytes, nullptr, usage);
  if (parameter(gl_buffer_size) == bytes) return true;
  clear_our_error();
  return false;
}

BoundTexture::BoundTexture(unsigned texture) : previous_(integer(gl_texture_binding_2d)) {
  if (gl_api().glIsTexture(texture) == 0) {
    throw ValueError(fmt::format("{} is not a texture of the current OpenGL context", texture));
  }
  gl_api().glBindTexture(gl_texture_2d, texture);
  if (static_cast<unsigned>(integer(gl_texture_binding_2d)) == texture) return;
  clear_our_error();
  throw ValueError(fmt::format("texture {} is not a GL_TEXTURE_2D; blit or copy it to one first", texture));
}

BoundTexture::~BoundTexture() { gl_api().glBindTexture(gl_texture_2d, previous_); }

TightPacking::TightPacking() {
  for (std::size_t k = 0; k < settings.size(); ++k) {
    previous_.at(k) = integer(settings.at(k));
    gl_api().glPixelStorei(settings.at(k), settings.at(k) == gl_pack_alignment ? 1 : 0);
  }
}

TightPacking::~TightPacking() {
  for (std::size_t k = 0; k < settings.size(); ++k) gl_api().glPixelStorei(settings.at(k), previous_.at(k));
}

}  // namespace isobit::opengl
