#include <pthread.h>

#include "call.hpp"
#include "isobit/interrupt.hpp"

namespace {

unsigned long main_thread = 0;

/// Python runs handlers on its main thread alone, so the others need not wait for the GIL.
void handle_signals() {
  if (PyThread_get_thread_ident() != main_thread) return;
  const isobit::python::Locked gil;
  if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
}

void let_signals_interrupt() {
  main_thread =
      nanobind::cast<unsigned long>(nanobind::module_::import_("threading").attr("main_thread")().attr("ident"));
  pthread_atfork(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });
  isobit::set_interrupt_check(handle_signals);
}

}  // namespace

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param): the macro's parameter.
  using namespace isobit::python;
  // The hooks, and arrays that other libraries hold, outlive the interpreter by design.
  nanobind::set_leak_warnings(false);
  module.attr("version") = ISOBIT_VERSION;
  let_signals_interrupt();
  add_objects(module);
  add_array_type(module);
  add_assignment(module);
  add_exchange(module);
  add_torch(module);
  add_registry_functions(module);
  add_array_functions(module);
  add_system_functions(module);
  add_csv_functions(module);
  add_distributed_functions(module);
  add_gpu_tool_functions(module);
  add_image_functions(module);
  add_kernel_functions(module);
  add_path_functions(module);
  add_profile_functions(module);
  add_sensor_functions(module);
  add_table_functions(module);
  add_video_functions(module);
  add_opengl_functions(module);
}
