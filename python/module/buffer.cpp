// The buffer protocol, through which numpy.asarray and memoryview see an array.

#include <array>
#include <memory>
#include <utility>

#include "exchange.hpp"
#include "gil.hpp"

namespace isobit::python {
namespace {

static_assert(sizeof(long) == 8);

struct Lent {
  MemoryView view;
  std::array<Py_ssize_t, max_axes> shape{};
  std::array<Py_ssize_t, max_axes> strides{};
};

void describe(const Array& array, Lent& lent, Py_buffer& buffer) {
  const auto item = static_cast<Py_ssize_t>(item_size(array.dtype()));
  for (int axis = 0; axis < array.ndim(); ++axis) {
    lent.shape.at(axis) = lent.view.shape[axis];
    lent.strides.at(axis) = lent.view.strides[axis] * item;
  }
  buffer = {.buf = const_cast<void*>(lent.view.data),
            .obj = nullptr,
            .len = array.size() * item,
            .itemsize = item,
            .readonly = 1,
            .ndim = array.ndim(),
            .format = const_cast<char*>(dtype_info(array.dtype()).buffer_format.data()),
            .shape = lent.shape.data(),
            .strides = lent.strides.data(),
            .suboffsets = nullptr,
            .internal = &lent};
}

/// `torch.asarray` takes any buffer for a vector, by default of float32. It asks for bytes as files and hashes do, but
/// only after it has asked in vain to write to them, with the same struct.
void refuse_guessed_type(const ArrayObject& array, const Py_buffer& buffer, bool wants_to_write) {
  using Request = std::pair<const ArrayObject*, const Py_buffer*>;
  static Request last_to_write;
  const Request request(&array, &buffer);
  if (std::exchange(last_to_write, wants_to_write ? request : Request()) != request || wants_to_write) return;
  const char* message =
      "torch.asarray and torch.frombuffer would lose the array's type and shape; use torch.from_dlpack or torch.tensor";
  // PyTorch puts a vague error in place of ours.
  PyErr_Clear();
  PyErr_WarnEx(PyExc_RuntimeWarning, message, 1);
  throw nb::buffer_error(message);
}

}  // namespace

void fill_buffer(ArrayObject& object, Py_buffer& buffer, int flags) {
  const auto asks = [&](int request) { return (flags & request) == request; };
  if (!asks(PyBUF_FORMAT)) refuse_guessed_type(object, buffer, asks(PyBUF_WRITABLE));
  if (asks(PyBUF_WRITABLE)) throw nb::buffer_error("only Isobit writes to its arrays' memory");
  if (object.array().device().kind() != DeviceKind::cpu)
    throw nb::buffer_error("the array is not in host memory; use to_device('cpu')");
  if (const DTypeInfo& type = dtype_info(object.array().dtype()); type.buffer_format.empty()) {
    throw nb::buffer_error(("the buffer protocol has no " + std::string(type.name) + "; use DLPack").c_str());
  }

  const Array array = exported(object);
  auto lent = std::make_unique<Lent>(Lent{lend(array)});
  describe(array, *lent, buffer);
  const bool needs_rows = !asks(PyBUF_STRIDES) || asks(PyBUF_C_CONTIGUOUS) || asks(PyBUF_ANY_CONTIGUOUS);
  if (needs_rows && PyBuffer_IsContiguous(&buffer, 'C') == 0) {
    lent->view = unlocked([&] { return lend(copy(array)); });
    describe(array, *lent, buffer);
  }
  if (asks(PyBUF_F_CONTIGUOUS) && PyBuffer_IsContiguous(&buffer, 'F') == 0) {
    throw nb::buffer_error("the array is not in column-major order");
  }
  if (!asks(PyBUF_FORMAT)) buffer.format = nullptr;
  if (!asks(PyBUF_STRIDES)) buffer.strides = nullptr;
  if (!asks(PyBUF_ND)) {
    buffer.shape = nullptr;
    buffer.ndim = 1;
  }
  buffer.internal = lent.release();
}

void release_buffer(Py_buffer& buffer) { delete static_cast<Lent*>(buffer.internal); }

}  // namespace isobit::python
