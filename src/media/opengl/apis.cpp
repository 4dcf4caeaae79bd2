#include "media/opengl/apis.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "isobit/error.hpp"

namespace isobit::opengl {
namespace {

using vendor::SharedLibrary;

SharedLibrary open_library(const std::vector<std::string>& names, std::string_view what) {
  try {
    return SharedLibrary(names);
  } catch (const DeviceError& error) {
    throw DeviceError(fmt::format("{} is not installed ({})", what, error.what()));
  }
}

/// Asks a library only if it is loaded: one that is not has made no context.
void* context_of(const char* library_name, const char* function_name) {
  void* library = ::dlopen(library_name, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  const auto function = reinterpret_cast<void* (*)()>(::dlsym(library, function_name));
  void* context = function == nullptr ? nullptr : function();
  ::dlclose(library);
  return context;
}

}  // namespace

const GlApi& gl_api() {
  static const GlApi loaded = [] {
    const SharedLibrary library = open_library({"libOpenGL.so.0", "libGL.so.1"}, "OpenGL");
    GlApi api;
    IB_GL_FUNCTIONS(IB_VENDOR_BIND)
    return api;
  }();
  return loaded;
}

const EglApi& egl_api() {
  static const EglApi loaded = [] {
    const SharedLibrary library = open_library({"libEGL.so.1"}, "EGL");
    EglApi api;
    IB_EGL_FUNCTIONS(IB_VENDOR_BIND)
#define IB_BIND_EXTENSION(name, ...) api.name = reinterpret_cast<decltype(api.name)>(api.eglGetProcAddress(#name));
    IB_EGL_EXTENSIONS(IB_BIND_EXTENSION)
    return api;
  }();
  return loaded;
}

const CudaGlApi& cuda_gl_api() {
  static const CudaGlApi loaded = [] {
    const SharedLibrary library = open_library({"libcuda.so.1", "/usr/lib/wsl/lib/libcuda.so.1"}, "NVIDIA's driver");
    CudaGlApi api;
    IB_CUDA_GL_FUNCTIONS(IB_VENDOR_BIND)
    return api;
  }();
  return loaded;
}

void* current_context() {
  if (void* context = context_of("libEGL.so.1", "eglGetCurrentContext")) return context;
  if (void* context = context_of("libGLX.so.0", "glXGetCurrentContext")) return context;
  return context_of("libGL.so.1", "glXGetCurrentContext");
}

std::string gl_text(unsigned name) {
  const unsigned char* text = gl_api().glGetString(name);
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

}  // namespace isobit::opengl
