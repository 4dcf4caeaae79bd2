#pragma once

#include <array>

#include "media/opengl/apis.hpp"

// Each of these changes some of OpenGL's state, and puts it back. We bind only to targets that are no part of a vertex
// array. Success is told by queries and not by glGetError, which would swallow an error of the caller's.

namespace isobit::opengl {

class BoundBuffer {
 public:
  /// `target` is one of the two for copies, or the one for packing pixels. Throws `ValueError` if there is no such
  /// buffer.
  BoundBuffer(unsigned target, unsigned buffer);
  BoundBuffer(const BoundBuffer&) = delete;
  BoundBuffer& operator=(const BoundBuffer&) = delete;
  ~BoundBuffer();

  [[nodiscard]] std::int64_t parameter(unsigned name) const;

  /// Gives the buffer new storage. Returns whether OpenGL could.
  [[nodiscard]] bool allocate(std::int64_t bytes, unsigned usage) const;

 private:
  unsigned target_;
  int previous_;
};

class BoundTexture {
 public:
  /// Throws `ValueError` unless it is a GL_TEXTURE_2D.
  explicit BoundTexture(unsigned texture);
  BoundTexture(const BoundTexture&) = delete;
  BoundTexture& operator=(const BoundTexture&) = delete;
  ~BoundTexture();

 private:
  int previous_;
};

/// Pixels are packed without gaps, in the host's byte order.
class TightPacking {
 public:
  TightPacking();
  TightPacking(const TightPacking&) = delete;
  TightPacking& operator=(const TightPacking&) = delete;
  ~TightPacking();

 private:
  static constexpr std::array settings{gl_pack_alignment, gl_pack_row_length, gl_pack_skip_rows, gl_pack_skip_pixels,
                                       gl_pack_swap_bytes};
  std::array<int, settings.size()> previous_{};
};

}  // namespace isobit::opengl
