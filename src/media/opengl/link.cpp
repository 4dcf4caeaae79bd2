#include <fmt/format.h>

#include "base/shape.hpp"
#include "isobit/error.hpp"
#include "isobit/opengl.hpp"
#include "isobit/print.hpp"
#include "media/opengl/cuda_share.hpp"
#include "media/opengl/pulse.hpp"
#include "media/opengl/state.hpp"
#include "media/opengl/texture_format.hpp"

// All data passes through one buffer of our own, which alone is registered with CUDA. Registering is slow, and the
// caller may give its own objects new storage at any time, so a copy within the GPU is both faster and safer.

namespace isobit {

using namespace opengl;

namespace {

void* checked_context() {
  const std::string version = gl_text(gl_version);
  if (version.empty()) throw DeviceError("no OpenGL context is current on this thread");
  // It starts with "MAJOR.MINOR", or for the embedded kind with "OpenGL ES".
  if (version < "3.3" || version.front() > '9') {
    throw DeviceError(fmt::format("the context is {}, but must be desktop OpenGL 3.3 or later", printable(version)));
  }
  return current_context();
}

}  // namespace

struct GlLink::State {
  explicit State(Device its_device) : device(std::move(its_device)), context(checked_context()) {
    if (!cuda_ordinal(device)) why_not_direct = device.name() + " is not a CUDA device";
    gl_api().glGenBuffers(1, &staging);
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    const bool is_current = current_context() == context;
    try {
      if (share && is_current && !is_stalled(context)) pulse.check();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is marked as stalled.
    }
    if (is_stalled(context)) {
      if (share) share->abandon();
      return;
    }
    share.reset();
    // In another context the name would mean another buffer. Ours then goes when its context does.
    if (is_current) gl_api().glDeleteBuffers(1, &staging);
  }

  void check_context() const {
    if (current_context() != context)
      throw DeviceError("the OpenGL context of this link is not current on this thread");
  }

  void reserve(std::int64_t bytes) {
    if (bytes <= capacity) return;
    pulse.check();
    share.reset();
    capacity = 0;
    if (!BoundBuffer(gl_copy_read_buffer, staging).allocate(bytes, gl_dynamic_copy)) {
      throw MemoryError(fmt::format("OpenGL has no room for a buffer of {} bytes", bytes));
    }
    capacity = bytes;
    if (!why_not_direct.empty()) return;
    try {
      share.emplace(device, staging, time_limit);
    } catch (const DeviceError& error) {
      why_not_direct = fmt::format("{} cannot share memory with the context on {}: {}", device.name(),
                                   printable(gl_text(gl_renderer)), error.what());
    }
  }

  Device device;
  void* context;
  /// Checked before each step that would wait for OpenGL without a limit.
  Pulse pulse;
  std::string why_not_direct;
  unsigned staging = 0;
  std::int64_t capacity = 0;
  std::optional<CudaShare> share;
};

GlLink::GlLink(const Device& device) : state_(std::make_unique<State>(device)) { state_->reserve(1 << 16); }
GlLink::GlLink(GlLink&&) noexcept = default;
GlLink& GlLink::operator=(GlLink&&) noexcept = default;
GlLink::~GlLink() = default;

bool GlLink::is_direct() const { return state_->why_not_direct.empty(); }

const std::string& GlLink::why_not_direct() const { return state_->why_not_direct; }

void GlLink::write_buffer(std::uint32_t buffer, const Array& array, std::optional<std::int64_t> offset) {
  state_->check_context();
  const auto bytes = static_cast<std::int64_t>(byte_count(array.shape(), array.dtype()));
  const BoundBuffer target(gl_copy_write_buffer, buffer);
  if (target.parameter(gl_buffer_mapped) != 0 &&
      (target.parameter(gl_buffer_access_flags) & gl_map_persistent_bit) == 0) {
    throw ValueError(fmt::format("write_buffer: buffer {} is mapped", buffer));
  }
  const std::int64_t room = target.parameter(gl_buffer_size);
  if (offset && (*offset < 0 || *offset > room - bytes)) {
    throw ValueError(fmt::format("write_buffer: {} bytes at offset {} do not fit in the {} of buffer {}", bytes,
                                 *offset, room, buffer));
  }
  if (bytes == 0) return;

  state_->reserve(bytes);
  state_->pulse.check();
  if (state_->share) state_->share->write(array.to(state_->device));
  const BoundBuffer source(gl_copy_read_buffer, state_->staging);
  if (!state_->share) {
    std::intptr_t done = 0;
    array.read_chunks([&](std::span<const std::byte> piece) {
      gl_api().glBufferSubData(gl_copy_read_buffer, done, std::ssize(piece), piece.data());
      done += std::ssize(piece);
    });
  }
  if (room < bytes && !target.allocate(bytes, gl_dynamic_draw)) {
    throw ValueError(
        fmt::format("write_buffer: buffer {} has {} bytes and cannot grow to {}: its storage is immutable, "
                    "or OpenGL has no room",
                    buffer, room, bytes));
  }
  gl_api().glCopyBufferSubData(gl_copy_read_buffer, gl_copy_write_buffer, 0, offset.value_or(0), bytes);
}

Array GlLink::read_texture(std::uint32_t texture, int level) {
  state_->check_context();
  const BoundTexture source(texture);
  const TextureFormat pixels = texture_format(texture, level);
  state_->reserve(static_cast<std::int64_t>(byte_count(pixels.shape, pixels.dtype)));
  {
    const BoundBuffer target(gl_pixel_pack_buffer, state_->staging);
    const TightPacking packing;
    gl_api().glGetTexImage(gl_texture_2d, level, pixels.format, pixels.type, nullptr);
  }
  state_->pulse.check();
  if (state_->share) return state_->share->read(pixels.shape, pixels.dtype);

  const BoundBuffer packed(gl_copy_read_buffer, state_->staging);
  std::intptr_t done = 0;
  const auto fetch = [&](std::span<std::byte> piece) {
    gl_api().glGetBufferSubData(gl_copy_read_buffer, done, std::ssize(piece), piece.data());
    done += std::ssize(piece);
  };
  return from_chunks(fetch, pixels.shape, pixels.dtype, state_->device);
}

}  // namespace isobit
