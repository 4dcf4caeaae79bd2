// What bench/compare.py calls through ctypes, so that Isobit and its peers are timed in one process.

#include <exception>
#include <functional>
#include <map>
#include <string>

#include "devices/open.hpp"
#include "isobit/isobit.hpp"

namespace {

namespace ib = isobit;

using Operation = std::function<ib::Array(const ib::Array&, const ib::Array&, const ib::Axes&)>;

const std::map<std::string, Operation> operations{
    {"sum", [](const auto& a, const auto&, const auto& axes) { return ib::sum(a, axes); }},
    {"dot", [](const auto& a, const auto& b, const auto&) { return ib::dot(a, b); }},
    {"add", [](const auto& a, const auto&, const auto&) { return a + a; }},
};

thread_local std::string last_error;

/// Exceptions must not cross into Python: null means that `ib_error` has the reason.
template <class Make>
void* guarded(const Make& make) {
  try {
    return new auto(make());
  } catch (const std::exception& error) {
    last_error = error.what();
    return nullptr;
  }
}

}  // namespace

extern "C" {

const char* ib_error() { return last_error.c_str(); }

void* ib_open(const char* name, const char* tuning) {
  return guarded([&] { return ib::open_tuned(name, ib::Tuning::parse(tuning)); });
}
void ib_close(const ib::Device* device) { delete device; }
const char* ib_model(const ib::Device* device) { return device->info().model.c_str(); }

void* ib_upload(const ib::Device* device, const std::byte* data, std::size_t bytes, const std::int64_t* shape, int rank,
                const char* dtype) {
  return guarded([&] {
    const auto type = ib::dtype_from_name(dtype);
    if (!type) throw ib::ValueError(std::string("unknown type ") + dtype);
    return ib::from_bytes({data, bytes}, ib::Shape(shape, shape + rank), *type, *device);
  });
}
void ib_free(const ib::Array* array) { delete array; }

/// Runs the operation `calls` times and waits. A negative axis stands for all. Returns the last result.
void* ib_run(const char* name, const ib::Array* a, const ib::Array* b, int axis, int calls) {
  return guarded([&] {
    const Operation& operation = operations.at(name);
    const ib::Axes axes = axis < 0 ? ib::Axes(ib::all_axes) : ib::Axes(axis);
    for (int call = 1; call < calls; ++call) ib::eval(operation(*a, *b, axes));
    ib::Array result = ib::eval(operation(*a, *b, axes));
    result.device().finish();
    return result;
  });
}

bool ib_download(const ib::Array* array, std::byte* data, std::size_t bytes) {
  try {
    array->to_bytes({data, bytes}, array->dtype());
    return true;
  } catch (const std::exception& error) {
    last_error = error.what();
    return false;
  }
}

}  // extern "C"
