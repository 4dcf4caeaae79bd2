// Devices, files and checks.

#include "call.hpp"
#include "isobit/array_file.hpp"
#include "isobit/print.hpp"
#include "isobit/verify.hpp"
#include "queue_names.hpp"

namespace isobit::python {
namespace {

Value describe(const DeviceInfo& info) {
  return tuple(
      {info.name, info.model, info.software, info.is_gpu, info.has_f64, info.compute_units, info.memory_bytes});
}

Value describe(const std::optional<DifferingElement>& element) {
  if (!element) return {};
  return tuple({element->position, element->a_text, element->b_text, element->a_bits, element->b_bits});
}

void add_devices(nb::module_& m) {
  define(m, "device_info", [](const Device& device) {
    DeviceInfo info = device.info();
    info.name = name_of(device);
    return describe(info);
  });
  define(m, "list_devices", [] {
    return each(list_devices(), [](const DeviceStatus& one) { return tuple({describe(one.info), one.problem}); });
  });
  define(m, "device_counters", [](const Device& device) {
    const DeviceCounters now = device.counters();
    return tuple({now.passes, now.kernels_compiled, now.kernels_from_disk, now.bytes_in_use, now.peak_bytes_in_use});
  });
  define(m, "finish", [](const Device& device) {
    device.finish();
    return Value();
  });
  define(m, "release_unused_memory", [](const Device& device) {
    device.release_unused_memory();
    return Value();
  });
  define(m, "current_stream", current_stream);
  define(m, "dlpack_device", [](const Device& device) {
    const DlpackDevice place = dlpack_device(device);
    return tuple({place.type, place.index});
  });
  define(m, "add_nvrtc_folder", [](const std::filesystem::path& folder) {
    add_nvrtc_folder(folder);
    return Value();
  });
}

void add_files(nb::module_& m) {
  define(m, "load", load);
  define(m, "load_member", load_member);
  define(m, "open_array_file", [](const std::filesystem::path& path) {
    const ArrayFile file(path);
    return tuple({Handle{file}, dtype_name(file.dtype()), file.shape(), file.is_fortran_order()});
  });
  define(m, "read_block", [](const Handle& file, const Shape& start, const Shape& shape, const Device& device) {
    return file.as<ArrayFile>().read(start, shape, device);
  });
  define(m, "list_members", list_members);
  define(m, "save", [](const std::filesystem::path& path, const Array& array, const Progress& progress) {
    save(path, array, progress);
    return Value();
  });
  define(m, "digest", digest);
  define(m, "to_string", [](const Array& array, bool full) { return to_string(array, {.full = full}); });
}

void add_checks(nb::module_& m) {
  define(m, "compare_bits", [](const Array& a, const Array& b) {
    const Comparison result = compare_bits(a, b);
    return tuple({result.differing, result.nan_mismatches, result.max_ulps, describe(result.first)});
  });
  define(m, "verify_areas", verify_areas);
  define(m, "verify",
         [](const Device& device, const std::vector<std::string>& areas, const std::optional<Device>& reference,
            const Progress& progress) {
           return each(verify(device, {areas, reference, progress}), [](const CheckResult& check) {
             return tuple({check.area, check.name, check.digest, check.expected, describe(check.first_difference),
                           check.problem});
           });
         });
}

}  // namespace

void add_system_functions(nb::module_& module) {
  add_devices(module);
  add_files(module);
  add_checks(module);
}

}  // namespace isobit::python
