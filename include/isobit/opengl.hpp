#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "isobit/array.hpp"

// Arrays to and from OpenGL 3.3 or later, in the library isobit::media. OpenGL and EGL are opened at run time, so a
// program that never comes here needs neither. See docs/opengl.md.

namespace isobit {

/// Moves data between one device and the OpenGL context that is current when it is made. That context must be current
/// for each call. Every binding and pixel-store setting is left as found, and no object of the caller's stays tied to
/// it. Calls take their place in the order of both OpenGL's commands and the device's queue. They wait for
/// OpenGL's work so far, and throw `DeviceError` if it was lost or has not ended after 20 s.
class GlLink {
 public:
  /// Throws `DeviceError` if OpenGL is missing or too old, or no context is current.
  explicit GlLink(const Device& device = Device::preferred());
  GlLink(GlLink&&) noexcept;
  GlLink& operator=(GlLink&&) noexcept;
  ~GlLink();

  /// Whether data stays on the GPU, as it does between CUDA and a context on the same GPU.
  [[nodiscard]] bool is_direct() const;
  /// Why data goes through the host. Empty if it does not.
  [[nodiscard]] const std::string& why_not_direct() const;

  /// Copies the elements, in row-major order, into a buffer object such as a vertex buffer. With an `offset` in bytes
  /// they must fit; without one they go to the start, and a buffer that is too small gets new storage.
  void write_buffer(std::uint32_t buffer, const Array& array, std::optional<std::int64_t> offset = std::nullopt);

  /// One level of a GL_TEXTURE_2D as (height, width, channels), in the type nearest to its format's. The rows are in
  /// OpenGL's order, so a rendered picture has its bottom row first.
  Array read_texture(std::uint32_t texture, int level = 0);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// An OpenGL 3.3 core context without a window, made through EGL and current on this thread while it lives. It is on
/// the GPU of `device` if that is a CUDA device which EGL knows, and otherwise on the first renderer that works.
class HeadlessGl {
 public:
  /// Throws `DeviceError` with the reason if there is none.
  explicit HeadlessGl(const Device& device = Device::preferred());
  HeadlessGl(const HeadlessGl&) = delete;
  HeadlessGl& operator=(const HeadlessGl&) = delete;
  /// Makes the EGL context from before current again.
  ~HeadlessGl();

  /// OpenGL's name for what draws, such as "llvmpipe (LLVM 15.0.6, 256 bits)".
  [[nodiscard]] const std::string& renderer() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace isobit
