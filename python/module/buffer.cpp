// The buffer protocol, through which numpy.asarray and memoryview see an array.

#include <array>
#include <memory>

#include "exchange.hpp"
#include "gil.hpp"

namespace isobit::python {
namespace {

static_assert(sizeof(long) == 8);
/// In the order of `DType`.
constexpr std::array<const char*, 12> formats{"?", "b", "h", "i", "l", "B", "H", "I", "L", "f", "d", "e"};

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
            .format = const_cast<char*>(formats.at(static_cast<std::size_t>(array.dtype()))),
            .shape = lent.shape.data(),
            .strides = lent.strides.data(),
            .suboffsets = nullptr,
            .internal = &lent};
}

}  // namespace

void fill_buffer(const Array& array, Py_buffer& buffer, int flags) {
  const auto asks = [&](int request) { return (flags & request) == request; };
  if (asks(PyBUF_WRITABLE)) throw nb::buffer_error("Isobit's arrays are read-only");
  if (array.device().name() != "cpu") throw nb::buffer_error("the array is not in host memory; use to_device('cpu')");
  if (array.dtype() == DType::bf16) throw nb::buffer_error("the buffer protocol has no bfloat16; use DLPack");

  auto lent = std::make_unique<Lent>(Lent{unlocked([&] { return lend(array); })});
  describe(array, *lent, buffer);
  const bool needs_rows = !asks(PyBUF_STRIDES) || asks(PyBUF_C_CONTIGUOUS) || asks(PyBUF_ANY_CONTIGUOUS);
  if (needs_rows && PyBuffer_IsContiguous(&buffer, 'C') == 0) {
    // A copy is as good as the original, since neither can change.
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
