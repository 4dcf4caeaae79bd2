#include "media/opengl/pulse.hpp"

#include <fmt/format.h>

#include <mutex>
#include <set>

#include "isobit/error.hpp"
#include "media/opengl/state.hpp"

namespace isobit::opengl {
namespace {

constexpr std::intptr_t word = sizeof(std::uint64_t);

std::mutex stalled_mutex;

std::set<void*>& stalled_contexts() {
  static auto& all = *new std::set<void*>;
  return all;
}

void set_stalled(void* context, bool stalled) {
  const std::lock_guard lock(stalled_mutex);
  if (stalled) {
    stalled_contexts().insert(context);
  } else {
    stalled_contexts().erase(context);
  }
}

void await_commands() {
  const GlApi& gl = gl_api();
  void* fence = gl.glFenceSync(gl_commands_complete, 0);
  const unsigned outcome =
      gl.glClientWaitSync(fence, gl_flush_commands_bit, std::chrono::nanoseconds(time_limit).count());
  gl.glDeleteSync(fence);
  if (outcome != gl_timeout_expired) return;
  throw DeviceError(
      fmt::format("OpenGL has not finished its work after {} s, so its driver may have lost it. If that work does take "
                  "so long, call glFinish first",
                  time_limit.count()));
}

}  // namespace

Pulse::Pulse() : context_(current_context()) {
  gl_api().glGenBuffers(1, &buffer_);
  const BoundBuffer bound(gl_copy_read_buffer, buffer_);
  const std::array<std::uint64_t, 2> zeros{};
  gl_api().glBufferData(gl_copy_read_buffer, sizeof zeros, zeros.data(), gl_stream_read);
}

Pulse::~Pulse() {
  // In another context the name would mean another buffer. Ours then goes when its context does.
  if (current_context() == context_) gl_api().glDeleteBuffers(1, &buffer_);
}

void Pulse::check() {
  const GlApi& gl = gl_api();
  // Writing to a buffer that an earlier check has left busy may wait.
  if (is_stalled(context_)) await_commands();
  set_stalled(context_, true);
  // A fence is also passed by work that was dropped, so a last command has to leave a trace.
  const BoundBuffer bound(gl_copy_read_buffer, buffer_);
  ++serial_;
  gl.glBufferSubData(gl_copy_read_buffer, 0, word, &serial_);
  gl.glCopyBufferSubData(gl_copy_read_buffer, gl_copy_read_buffer, 0, word, word);
  await_commands();
  std::uint64_t trace = 0;
  gl.glGetBufferSubData(gl_copy_read_buffer, word, word, &trace);
  if (trace != serial_) {
    throw DeviceError(
        "OpenGL's driver has dropped the context's work, as it does when it resets a busy GPU; make a new context");
  }
  set_stalled(context_, false);
}

bool is_stalled(void* context) {
  const std::lock_guard lock(stalled_mutex);
  return stalled_contexts().contains(context);
}

}  // namespace isobit::opengl
