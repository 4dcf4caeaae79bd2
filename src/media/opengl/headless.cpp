#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "isobit/error.hpp"
#include "isobit/opengl.hpp"
#include "media/opengl/cuda_share.hpp"
#include "media/opengl/pulse.hpp"

namespace isobit {

using namespace opengl;

namespace {

/// The best first: that of the CUDA device, then EGL's other devices, then Mesa's own without a device.
std::vector<void*> candidate_displays(const Device& device) {
  const EglApi& egl = egl_api();
  std::vector<void*> renderers(64);
  int count = 0;
  if (egl.eglQueryDevicesEXT != nullptr) {
    egl.eglQueryDevicesEXT(static_cast<int>(renderers.size()), renderers.data(), &count);
  }
  renderers.resize(count);
  if (const std::optional<int> wanted = cuda_ordinal(device); wanted && egl.eglQueryDeviceAttribEXT != nullptr) {
    std::ranges::stable_partition(renderers, [&](void* renderer) {
      std::intptr_t ordinal = -1;
      return egl.eglQueryDeviceAttribEXT(renderer, egl_cuda_device_nv, &ordinal) != 0 && ordinal == *wanted;
    });
  }
  std::vector<void*> displays;
  displays.reserve(renderers.size() + 1);
  for (void* renderer : renderers) {
    displays.push_back(egl.eglGetPlatformDisplay(egl_platform_device_ext, renderer, nullptr));
  }
  displays.push_back(egl.eglGetPlatformDisplay(egl_platform_surfaceless_mesa, nullptr, nullptr));
  std::erase(displays, nullptr);
  return displays;
}

/// Null on failure. The display is never terminated, since the whole process shares it.
void* make_current_context(void* display) {
  const EglApi& egl = egl_api();
  constexpr std::array needs{egl_surface_type, egl_pbuffer_bit, egl_renderable_type, egl_opengl_bit, egl_none};
  constexpr std::array version{egl_context_major_version, 3, egl_context_minor_version, 3, egl_none};
  void* config = nullptr;
  int configs = 0;
  if (egl.eglInitialize(display, nullptr, nullptr) == 0 || egl.eglBindAPI(egl_opengl_api) == 0 ||
      egl.eglChooseConfig(display, needs.data(), &config, 1, &configs) == 0 || configs == 0) {
    return nullptr;
  }
  void* context = egl.eglCreateContext(display, config, nullptr, version.data());
  if (context == nullptr || egl.eglMakeCurrent(display, nullptr, nullptr, context) != 0) return context;
  egl.eglDestroyContext(display, context);
  return nullptr;
}

}  // namespace

struct HeadlessGl::State {
  void* previous_display = egl_api().eglGetCurrentDisplay();
  void* previous_draw = egl_api().eglGetCurrentSurface(egl_draw);
  void* previous_read = egl_api().eglGetCurrentSurface(egl_read);
  void* previous_context = egl_api().eglGetCurrentContext();
  void* display = nullptr;
  void* context = nullptr;
  std::string renderer;
};

HeadlessGl::HeadlessGl(const Device& device) : state_(std::make_unique<State>()) {
  // Before there is a context to clean up, if OpenGL is missing.
  gl_api();
  const std::vector<void*> displays = candidate_displays(device);
  for (void* display : displays) {
    state_->display = display;
    state_->context = make_current_context(display);
    if (state_->context == nullptr) continue;
    state_->renderer = gl_text(gl_renderer);
    return;
  }
  if (displays.empty()) throw DeviceError("EGL has no renderer; install your GPU's EGL driver, or Mesa's");
  throw DeviceError(fmt::format("none of EGL's {} renderers gives an OpenGL 3.3 context (the last error is {:#x})",
                                displays.size(), egl_api().eglGetError()));
}

HeadlessGl::~HeadlessGl() {
  const EglApi& egl = egl_api();
  const State& state = *state_;
  if (egl.eglGetCurrentContext() == state.context) {
    egl.eglMakeCurrent(state.display, nullptr, nullptr, nullptr);
    if (state.previous_context != nullptr) {
      egl.eglMakeCurrent(state.previous_display, state.previous_draw, state.previous_read, state.previous_context);
    }
  }
  if (!is_stalled(state.context)) egl.eglDestroyContext(state.display, state.context);
}

const std::string& HeadlessGl::renderer() const { return state_->renderer; }

}  // namespace isobit
