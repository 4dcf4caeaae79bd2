#include "tensors.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "../gil.hpp"

namespace isobit::python::torch {
namespace {

/// DLPack's `DLTensor`.
struct Described {
  std::byte* data;
  DlpackDevice device;
  std::int32_t ndim;
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;
  const std::int64_t* shape;
  const std::int64_t* strides;
  std::uint64_t byte_offset;
};

Described describe(nb::handle tensor) {
  Described described{};
  if (bridge().api->view(tensor.ptr(), &described) != 0) throw Unsupported(nb::str(nb::python_error().value()).c_str());
  return described;
}

/// Its `data` is null if it has no memory.
Described describe_if_stored(nb::handle tensor) {
  Described described{};
  if (bridge().api->view(tensor.ptr(), &described) != 0) PyErr_Clear();
  return described;
}

const DTypeInfo* type_of(const Described& described) {
  return std::ranges::find_if(dtype_table, [&](const DTypeInfo& info) {
    return info.dlpack_code == described.code && 8 * info.size == described.bits;
  });
}

/// The addresses of the first byte, and of that after the last, of elements that are at least one.
std::pair<std::uintptr_t, std::uintptr_t> bounds_of(const void* data, std::span<const std::int64_t> shape,
                                                    const std::int64_t* strides, std::size_t item_bytes) {
  std::int64_t elements = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) elements += (shape[axis] - 1) * strides[axis];
  return {std::bit_cast<std::uintptr_t>(data), std::bit_cast<std::uintptr_t>(data) + elements * item_bytes};
}

template <class Bounds>
bool meet(const Bounds& a, const Bounds& b) {
  return a.first < b.second && b.first < a.second;
}

std::vector<MemoryView>& spare_views() {
  static std::vector<MemoryView>& views = *[] {
    auto* made = new std::vector<MemoryView>;
    made->reserve(16);
    return made;
  }();
  return views;
}

/// Those of `empty_strided`. Calls in a row often want the same.
nb::object form_arguments(const Shape& shape, const Strides& strides, DType dtype) {
  struct Form {
    Shape shape;
    Strides strides;
    DType dtype = DType::boolean;
    nb::object arguments;
  };
  static Form& latest = *new Form;
  if (latest.arguments && latest.dtype == dtype && latest.shape == shape && latest.strides == strides) {
    return latest.arguments;
  }
  // This may collect garbage, and so let other threads in.
  nb::object arguments =
      nb::make_tuple(tuple_of(shape), tuple_of(strides), bridge().dtypes.at(static_cast<std::size_t>(dtype)));
  latest.shape = shape;
  latest.strides = strides;
  latest.dtype = dtype;
  latest.arguments = arguments;
  return arguments;
}

std::vector<int> last_axis_first(std::size_t rank) {
  std::vector<int> order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  return order;
}

bool is_contiguous(const MemoryView& view) {
  std::int64_t expected = 1;
  for (std::size_t axis = view.shape.size(); axis-- > 0; expected *= view.shape[axis]) {
    if (view.shape[axis] != 1 && view.strides[axis] != expected) return false;
  }
  return true;
}

bool is_channels_last(const MemoryView* view) {
  const Strides& strides = view->strides;
  return strides.size() >= 4 && strides[1] > 0 && strides[1] < strides.back() && strides[0] >= strides[2] &&
         std::is_sorted(strides.rbegin(), strides.rend() - 2);
}

}  // namespace

Bridge& bridge() {
  // Never destroyed, since Python and the drivers are gone by then.
  static auto& instance = *new Bridge;
  return instance;
}

bool is_tensor(nb::handle object) {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(bridge().tensor_type.ptr())) != 0;
}

bool has_memory(nb::handle tensor) { return describe_if_stored(tensor).data != nullptr; }

bool is_negated(nb::handle tensor) {
  static const nb::handle is_neg = PyUnicode_InternFromString("is_neg");
  return tensor.attr(is_neg)().is(Py_True);
}

bool is_own_copy(nb::handle to, nb::handle from) {
  if (!is_tensor(to) || !is_tensor(from)) return false;
  const Described a = describe_if_stored(to);
  const Described b = describe_if_stored(from);
  if (a.data == nullptr || b.data == nullptr || a.device.type != b.device.type || a.device.index != b.device.index ||
      a.ndim > max_axes || b.ndim > a.ndim || type_of(a) == dtype_table.end() || type_of(b) == dtype_table.end()) {
    return false;
  }
  const auto bounds = [](const Described& one) {
    return bounds_of(one.data + one.byte_offset, std::span(one.shape, one.ndim), one.strides, one.bits / 8);
  };
  const bool is_small =
      std::accumulate(a.shape, a.shape + a.ndim, std::int64_t{1}, std::multiplies()) <= most_small_elements;
  // PyTorch's kernel does not read booleans as such.
  const bool is_quicker = is_small && type_of(a)->dtype != DType::boolean && !meet(bounds(a), bounds(b));
  return (type_of(a) != type_of(b) || is_quicker) && !is_negated(to) && !is_negated(from);
}

MemoryView view_of(nb::handle tensor) {
  const Described described = describe(tensor);
  const DTypeInfo* type = type_of(described);
  if (type == dtype_table.end()) throw Unsupported(std::string("it has ") + nb::repr(tensor.attr("dtype")).c_str());
  if (described.ndim > max_axes) throw Unsupported("a tensor has over " + std::to_string(max_axes) + " axes");
  const Device& device = open_device(described.device);
  std::vector<MemoryView>& spares = spare_views();
  if (spares.empty()) spares.push_back({nullptr, type->dtype, {}, {}, device});
  MemoryView view = std::move(spares.back());
  spares.pop_back();
  view.data = described.data + described.byte_offset;
  view.dtype = type->dtype;
  view.shape.assign(described.shape, described.shape + described.ndim);
  view.strides.assign(described.strides, described.strides + described.ndim);
  if (view.device != device) view.device = device;
  return view;
}

void recycle(MemoryView&& view) noexcept {
  if (spare_views().size() < spare_views().capacity()) spare_views().push_back(std::move(view));
}

std::optional<DType> dtype_named(nb::handle object) { return type_among(bridge().dtypes, object); }

std::int64_t size_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

Strides strides_for(const Shape& shape, std::span<const int> order) {
  Strides strides(shape.size());
  for (std::int64_t stride = 1; const int axis : order) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

Strides contiguous_strides(const Shape& shape) {
  Strides strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    strides[axis - 1] = strides[axis] * std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

Strides strides_like(const Shape& shape, std::span<const MemoryView* const> operands) {
  if (std::ranges::all_of(operands, [](const MemoryView* view) { return is_contiguous(*view); })) {
    return contiguous_strides(shape);
  }
  const auto stride = [&](const MemoryView& view, int axis) {
    const int own = axis - static_cast<int>(shape.size() - view.shape.size());
    return own < 0 || view.shape[own] != shape[axis] ? 0 : view.strides[own];
  };
  // Above 0 if `a` is the slower, and 0 if no operand says.
  const auto compare = [&](int a, int b) {
    for (const MemoryView* view : operands) {
      if (stride(*view, a) == 0 || stride(*view, b) == 0) continue;
      if (stride(*view, a) != stride(*view, b)) return stride(*view, a) > stride(*view, b) ? 1 : -1;
      if (shape[a] > shape[b]) return 1;
    }
    return 0;
  };
  std::vector<int> order = last_axis_first(shape.size());
  for (std::size_t next = 1; next < order.size(); ++next) {
    for (std::size_t place = next, earlier = next; earlier-- > 0;) {
      const int verdict = compare(order[earlier], order[place]);
      if (verdict < 0) break;
      if (verdict > 0) std::swap(order[earlier], order[std::exchange(place, earlier)]);
    }
  }
  return strides_for(shape, order);
}

Strides picture_strides(const Shape& shape, std::span<const MemoryView* const> models) {
  if (shape.size() < 4 || std::ranges::none_of(models, is_channels_last)) return contiguous_strides(shape);
  std::vector<int> order = last_axis_first(shape.size());
  std::rotate(order.begin(), order.end() - 2, order.end() - 1);
  return strides_for(shape, order);
}

bool have_same_places(const MemoryView& a, const MemoryView& b) {
  if (a.data != b.data || a.shape != b.shape || item_size(a.dtype) != item_size(b.dtype)) return false;
  for (std::size_t axis = 0; axis < a.shape.size(); ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

std::pair<std::uintptr_t, std::uintptr_t> bounds_of(const MemoryView& view) {
  return bounds_of(view.data, view.shape, view.strides.data(), item_size(view.dtype));
}

bool may_overlap(const MemoryView& a, const MemoryView& b) {
  return meet(bounds_of(a), bounds_of(b)) && size_of(a.shape) > 0 && size_of(b.shape) > 0;
}

MadeTensor make_tensor(const Device& device, const Shape& shape, const Strides& strides, DType dtype) {
  const Bridge& torch = bridge();
  const nb::object arguments = form_arguments(shape, strides, dtype);
  const bool is_on_gpu = device.kind() == DeviceKind::cuda;
  nb::object tensor = call_python(is_on_gpu ? torch.empty_on_gpu : torch.empty_on_cpu, arguments);
  Described described = describe(tensor);
  if (is_on_gpu && described.device.index != device.info().index) {
    const auto restore = [&](PyObject* index) { Py_XDECREF(PyObject_CallOneArg(torch.exchange_gpu.ptr(), index)); };
    const nb::object current = torch.exchange_gpu(device.info().index);
    const std::unique_ptr<PyObject, decltype(restore)> restored(current.ptr(), restore);
    tensor = call_python(torch.empty_on_gpu, arguments);
    described = describe(tensor);
  }
  return {std::move(tensor), described.data};
}

MadeTensor Allocations::make(const Shape& shape, const Strides& strides, DType dtype) {
  std::erase_if(in_use_, [](const InUse& one) { return one.is_released; });
  return make_tensor(device_, shape, strides, dtype);
}

void* Allocations::allocate(const Shape& shape, DType dtype) {
  const std::size_t bytes = (size_of(shape) * item_size(dtype) + 63) / 64 * 64;
  if (bytes <= room_.size() - room_taken_ && device_.kind() == DeviceKind::cpu) {
    return &room_.at(std::exchange(room_taken_, room_taken_ + bytes));
  }
  const Locked gil;
  MadeTensor made = make(shape, contiguous_strides(shape), dtype);
  return in_use_.emplace_back(InUse{std::move(made), dtype, shape}).made.data;
}

void Allocations::release(void* data) noexcept {
  // The library may hold a lock now, so the tensor waits for the next time that we have the GIL.
  for (InUse& one : in_use_) one.is_released = one.is_released || one.made.data == data;
}

std::size_t Allocations::make_result(MemoryView& view) {
  const Locked gil;
  MadeTensor made = make(view.shape, view.strides, view.dtype);
  view.data = made.data;
  results_.push_back({std::move(made.tensor)});
  return results_.size() - 1;
}

std::optional<std::size_t> Allocations::keep_as_result(const MemoryView& view) {
  const auto found = std::ranges::find_if(in_use_, [&](const InUse& one) {
    return one.made.data == view.data && one.dtype == view.dtype && size_of(one.shape) == size_of(view.shape);
  });
  if (found == in_use_.end()) return std::nullopt;
  const bool has_form = found->shape == view.shape && contiguous_strides(view.shape) == view.strides;
  results_.push_back({std::move(found->made.tensor), has_form ? std::nullopt : std::optional(view)});
  found->made.data = nullptr;
  return results_.size() - 1;
}

nb::object Allocations::take(std::size_t result) {
  auto& [tensor, view] = results_[result];
  if (view) tensor.attr("as_strided_")(tuple_of(view->shape), tuple_of(view->strides));
  return tensor;
}

}  // namespace isobit::python::torch
