#include "exchange.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <unordered_map>
#include <variant>

#include "call.hpp"
#include "gil.hpp"

namespace isobit::python {

namespace {

using namespace nb::literals;

/// What a Python type offers.
struct Protocol {
  /// Keeps the type's address from being reused.
  nb::object type;
  const ExchangeApi* api = nullptr;
  bool has_dlpack = false;
  bool is_torch = false;
  /// NumPy's masked arrays, whose DLPack shows what the mask hides.
  bool is_masked = false;
};

/// Newer versions give these DLPack too, but they stay numbers, which have no device.
bool is_numpy_scalar(nb::handle type) {
  for (const auto* base = reinterpret_cast<PyTypeObject*>(type.ptr()); base != nullptr; base = base->tp_base) {
    if (std::string_view(base->tp_name) == "numpy.generic") return true;
  }
  return false;
}

Protocol protocol_of(nb::handle type) {
  // Never destroyed, since Python is gone by then.
  static auto& known = *new std::unordered_map<PyObject*, Protocol>;
  if (const auto found = known.find(type.ptr()); found != known.end()) return found->second;
  Protocol protocol{
      .type = nb::borrow(type),
      .has_dlpack = nb::hasattr(type, "__dlpack__") && nb::hasattr(type, "__dlpack_device__") && !is_numpy_scalar(type),
      .is_torch = nb::hasattr(type, "resolve_neg"),
      .is_masked = nb::hasattr(type, "harden_mask")};
  const nb::object table = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(table.ptr(), "dlpack_exchange_api") != 0) {
    protocol.api = static_cast<const ExchangeApi*>(PyCapsule_GetPointer(table.ptr(), "dlpack_exchange_api"));
    while (protocol.api != nullptr && protocol.api->major != 1) protocol.api = protocol.api->older;
  }
  if (known.size() < 256) known.emplace(type.ptr(), protocol);
  return protocol;
}

nb::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

nb::object package_function(const char* name) { return nb::module_::import_("isobit._producers").attr(name); }

/// What tells at little cost that PyTorch may be tracing or transforming. A call into Python would cost too much.
struct TorchSigns {
  nb::object torch = nb::module_::import_("torch");
  nb::object plain = torch.attr("Tensor");
  nb::object parameter = torch.attr("nn").attr("Parameter");
  nb::object is_tracing = torch.attr("_C").attr("_is_tracing");
  nb::object has_function_mode = torch.attr("_C").attr("_is_torch_function_mode_enabled");
  nb::object forward_ad = torch.attr("autograd").attr("forward_ad").attr("__dict__");
  nb::handle level = interned("_current_level");
  nb::object no_level = nb::int_(-1);
};

/// PyTorch's tracers and forward-mode derivatives do not see what we do with a tensor's memory. The flag spares
/// a call's further tensors the signs.
void refuse_if_transformed(nb::handle tensor, bool& is_without_modes) {
  // Not made by its initialiser, whose guard could deadlock with the GIL.
  static const TorchSigns* signs = nullptr;
  if (signs == nullptr) signs = new TorchSigns;
  const auto is_false = [](const nb::object& sign) { return nb::steal(PyObject_CallNoArgs(sign.ptr())).is(Py_False); };
  is_without_modes =
      is_without_modes || (is_false(signs->is_tracing) && is_false(signs->has_function_mode) &&
                           signs->no_level.is(PyDict_GetItemWithError(signs->forward_ad.ptr(), signs->level.ptr())));
  const bool is_plain = tensor.type().is(signs->plain) || tensor.type().is(signs->parameter);
  if (!is_plain || !is_without_modes) package_function("refuse_if_transformed")(tensor);
}

/// Calls `take` with an object whose stored values, which DLPack shows, are the true ones. They are not those of a view
/// that PyTorch negates lazily, or under a mask.
template <class Take>
auto with_true_values(nb::handle object, const Protocol& protocol, bool& is_without_modes, const Take& take) {
  if (protocol.is_masked) throw nb::value_error("a masked array would lose its mask; use its filled() or compressed()");
  if (!protocol.is_torch) return take(object);
  refuse_if_transformed(object, is_without_modes);
  static const nb::handle is_neg = interned("is_neg");
  try {
    return object.attr(is_neg)().is(Py_True) ? take(object.attr("resolve_neg")()) : take(object);
  } catch (const std::exception&) {
    // Tensors of torch.func and of the meta device show no sign, but have no memory.
    package_function("refuse_if_transformed")(object);
    throw;
  }
}

void refuse_if_tracked(nb::handle tensor) {
  static const nb::handle requires_grad = interned("requires_grad");
  if (!nb::getattr(tensor, requires_grad).is(Py_True)) return;
  throw nb::value_error("the tensor requires a gradient, which this call would lose; use isobit.torch, or detach() it");
}

template <class Tensor>
struct CapsuleNames;
template <>
struct CapsuleNames<DLManagedTensorVersioned> {
  static constexpr const char* fresh = "dltensor_versioned";
  static constexpr const char* used = "used_dltensor_versioned";
};
template <>
struct CapsuleNames<DLManagedTensor> {
  static constexpr const char* fresh = "dltensor";
  static constexpr const char* used = "used_dltensor";
};

template <class Tensor>
Tensor* content_of(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), CapsuleNames<Tensor>::fresh) == 0) return nullptr;
  return static_cast<Tensor*>(PyCapsule_GetPointer(capsule.ptr(), CapsuleNames<Tensor>::fresh));
}

template <class Tensor>
std::optional<Array> consume(nb::handle capsule) {
  auto* tensor = content_of<Tensor>(capsule);
  if (tensor == nullptr) return std::nullopt;
  PyCapsule_SetName(capsule.ptr(), CapsuleNames<Tensor>::used);
  return unlocked([&] { return from_dlpack(tensor); });
}

template <class Tensor>
nb::object capsule_of(Tensor* tensor) {
  PyObject* capsule = PyCapsule_New(tensor, CapsuleNames<Tensor>::fresh, [](PyObject* unused) {
    const nb::error_scope keep_pending_error;
    release_dlpack(content_of<Tensor>(unused));
  });
  if (capsule != nullptr) return nb::steal(capsule);
  release_dlpack(tensor);
  throw nb::python_error();
}

Array take_capsule(nb::handle export_method, const nb::dict& keywords) {
  static const nb::handle max_version = interned("max_version");
  static const nb::handle version = nb::make_tuple(1, 0).release();
  keywords[max_version] = version;
  nb::object capsule;
  try {
    capsule = call_python(export_method, nb::tuple(), keywords);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    nb::del(keywords[max_version]);
    capsule = call_python(export_method, nb::tuple(), keywords);
  }
  if (std::optional<Array> array = consume<DLManagedTensorVersioned>(capsule)) return std::move(*array);
  if (std::optional<Array> array = consume<DLManagedTensor>(capsule)) return std::move(*array);
  throw nb::type_error("__dlpack__ returned something other than an unused DLPack capsule");
}

/// The Python protocol: the producer makes our stream wait for its own.
Array borrow_by_handshake(nb::handle object) {
  static const nb::handle dlpack = interned("__dlpack__");
  static const nb::handle locate = interned("__dlpack_device__");
  static const nb::handle stream = interned("stream");
  const nb::object place = call_python(object.attr(locate), nb::tuple());
  const Device& device = open_device({nb::cast<int>(nb::int_(place[0])), nb::cast<int>(nb::int_(place[1]))});
  const std::optional<CudaStream> ours = current_stream(device);
  const nb::dict keywords;
  keywords[stream] = Value(ours).to_python();
  return take_capsule(ours ? package_function("exporter_on_its_gpu")(object) : nb::getattr(object, dlpack), keywords);
}

nb::object import_with(nb::handle object, const std::function<Array(nb::handle)>& take) {
  const Protocol protocol = protocol_of(object.type());
  if (!protocol.has_dlpack) {
    nb::raise_type_error("from_dlpack: %s has no __dlpack__ method; use asarray", nb::inst_name(object).c_str());
  }
  bool is_without_modes = false;
  return wrap(with_true_values(object, protocol, is_without_modes, take));
}

nb::object import_array(nb::handle object) { return import_with(object, borrow_by_handshake); }

/// For memory of a device that we lack: the producer brings it to the host.
nb::object import_on_host(nb::handle object, bool copy) {
  const nb::dict keywords;
  keywords["dl_device"] = nb::make_tuple(host_memory.type, host_memory.index);
  keywords["copy"] = copy;
  return import_with(object, [&](nb::handle source) {
    return take_capsule(package_function("exporter_on_its_gpu")(source), keywords);
  });
}

Array shared_or_refused(ArrayObject& object) {
  std::optional<Array> shared = object.share();
  if (!shared) throw nb::buffer_error("other arrays read this memory, so it must be copied; leave out copy=False");
  if (std::ranges::any_of(lend(*shared).strides, [](std::int64_t stride) { return stride < 0; })) {
    throw nb::buffer_error("a reversed view must be copied; leave out copy=False");
  }
  return std::move(*shared);
}

/// Arguments: the array, the consumer's stream, whether it knows DLPack 1, a device for a copy, and whether a copy is
/// allowed without one.
nb::object export_array(const nb::args& arguments) {
  Call call("__dlpack__", arguments, 5);
  ArrayObject* object = ArrayObject::in(call.next<nb::handle>());
  if (object == nullptr) throw nb::type_error("__dlpack__: takes one of our arrays");
  const auto stream = call.next<std::optional<CudaStream>>();
  const bool versioned = call.next<bool>();
  const auto target = call.next<std::optional<Device>>();
  const bool may_copy = call.next<bool>();
  const Array array = target ? object->array() : may_copy ? exported(*object) : shared_or_refused(*object);
  if (versioned) {
    return capsule_of(
        unlocked([&] { return target ? copy_to_dlpack(array, *target, stream) : to_dlpack(array, stream); }));
  }
  if (target) return capsule_of(unlocked([&] { return to_legacy_dlpack(copy(array.to(*target)), stream); }));
  return capsule_of(unlocked([&] { return to_legacy_dlpack(array, stream); }));
}

nb::object hand_over(Array&& array, const ExchangeApi& api, Loans& loans) {
  const std::optional<CudaStream> stream = stream_of(api, array.device());
  if (stream) loans.adopt(array.device(), *stream);
  DLManagedTensorVersioned* tensor = unlocked([&] { return move_to_dlpack(std::move(array), stream); });
  void* object = nullptr;
  if (api.to_object(tensor, &object) != 0) throw nb::python_error();
  return nb::steal(static_cast<PyObject*>(object));
}

const Array& returned_array(nb::handle object) {
  const Array* array = unwrap(object);
  if (array != nullptr) return *array;
  nb::raise_type_error("the function must return Isobit arrays, not %s", nb::inst_name(object).c_str());
}

/// Calls the first argument with the others, foreign arrays replaced by ours. It must return an array, or a sequence
/// of them. They outlive the objects that held them, so that each can be its memory's sole reader.
std::variant<Array, std::vector<Array>> call_with_loans(Arguments arguments, Loans& loans, bool tracks_gradients) {
  if (arguments.empty()) throw nb::type_error("a function is needed");
  const nb::object ours = nb::steal(PyTuple_New(std::ssize(arguments) - 1));
  if (!ours) throw nb::python_error();
  for (Py_ssize_t at = 0; const nb::handle argument : arguments.subspan(1)) {
    const bool is_plain = argument.is_none() || PyLong_Check(argument.ptr()) != 0 || unwrap(argument) != nullptr;
    std::optional<Array> array = is_plain ? std::nullopt : loans.borrow(argument, tracks_gradients);
    PyTuple_SET_ITEM(ours.ptr(), at++, (array ? wrap(std::move(*array)) : nb::borrow(argument)).release().ptr());
  }
  const nb::object result = call_python(arguments[0], ours);
  if (!nb::isinstance<nb::tuple>(result) && !nb::isinstance<nb::list>(result)) return returned_array(result);
  std::vector<Array> arrays;
  for (const nb::handle item : result) arrays.push_back(returned_array(item));
  return arrays;
}

nb::object compose(Arguments arguments) {
  Loans loans;
  Value result = std::visit([](const auto& arrays) { return Value(arrays); }, call_with_loans(arguments, loans, false));
  unlocked([&] { loans.settle(result); });
  return result.to_python();
}

/// The same, after another library's type, which the results then have. They are on that library's stream.
nb::object compose_for(Arguments arguments) {
  const ExchangeApi* api = arguments.empty() ? nullptr : protocol_of(arguments[0]).api;
  if (api == nullptr) throw nb::type_error("the type lacks DLPack's C exchange API");
  Loans loans;
  auto result = call_with_loans(arguments.subspan(1), loans, true);
  if (Array* array = std::get_if<Array>(&result)) return hand_over(std::move(*array), *api, loans);
  auto& arrays = std::get<std::vector<Array>>(result);
  unlocked([&] { eval(arrays); });
  nb::list objects;
  for (Array& array : arrays) objects.append(hand_over(std::move(array), *api, loans));
  return nb::tuple(objects);
}

/// The stream is in use until the result is dropped.
nb::object enter_stream(const nb::args& arguments) {
  Call call("use_stream", arguments, 2);
  const auto device = call.next<Device>();
  const auto stream = call.next<CudaStream>();
  return nb::capsule(new StreamScope(device, stream),
                     [](void* scope) noexcept { delete static_cast<StreamScope*>(scope); });
}

}  // namespace

void refuse_transformed_tensor(nb::handle tensor, bool has_memory, bool& is_without_modes) {
  if (!has_memory) package_function("refuse_if_transformed")(tensor);
  refuse_if_transformed(tensor, is_without_modes);
}

const ExchangeApi* exchange_api_of(nb::handle type) { return protocol_of(type).api; }

const Device& open_device(DlpackDevice device) {
  static auto& known = *new std::map<std::int64_t, Device>;
  const auto key = std::bit_cast<std::int64_t>(device);
  if (const auto found = known.find(key); found != known.end()) return found->second;
  Device opened = unlocked([&] { return open_dlpack_device(device); });
  return known.emplace(key, std::move(opened)).first->second;
}

std::optional<CudaStream> stream_of(const ExchangeApi& api, const Device& device) {
  if (!current_stream(device)) return std::nullopt;
  const DlpackDevice place = dlpack_device(device);
  void* stream = nullptr;
  if (api.current_stream(place.type, place.index, &stream) != 0) throw nb::python_error();
  return std::bit_cast<CudaStream>(stream);
}

Array exported(ArrayObject& object) {
  // Through a view as bytes, a consumer could leave other values than 0 and 1 in our booleans.
  std::optional<Array> shared = object.array().dtype() == DType::boolean ? std::nullopt : object.share();
  return shared ? std::move(*shared) : unlocked([array = object.array()] { return copy(array); });
}

bool Loans::adopt(const Device& device, CudaStream stream) {
  if (!adopted_) {
    scope_.emplace(device, stream);
    adopted_.emplace(device, stream);
  }
  return adopted_->first == device && adopted_->second == stream;
}

std::optional<Array> Loans::borrow(nb::handle object, bool tracks_gradients) {
  if (last_ && last_->first.is(object)) return last_->second;
  std::optional<Array> array = borrow_anew(object, tracks_gradients);
  if (array) last_.emplace(nb::borrow(object), *array);
  return array;
}

Array Loans::borrow_back(const Array& shared) {
  any_ = true;
  if (current_stream(shared.device())) awaited_.push_back(shared.device());
  return as_borrowed(shared);
}

std::optional<Array> Loans::borrow_anew(nb::handle object, bool tracks_gradients) {
  const Protocol protocol = protocol_of(object.type());
  if (!protocol.has_dlpack) return std::nullopt;
  if (protocol.is_torch && !tracks_gradients) refuse_if_tracked(object);
  any_ = true;
  return with_true_values(object, protocol, is_without_torch_modes_, [&](nb::handle source) {
    return protocol.api == nullptr ? borrow_through_python(source) : borrow_through(*protocol.api, source);
  });
}

std::optional<Array> Loans::borrow_through_python(nb::handle object) {
  try {
    Array array = borrow_by_handshake(object);
    if (current_stream(array.device())) awaited_.push_back(array.device());
    return array;
  } catch (const nb::python_error& error) {
    // NumPy refuses swapped bytes, odd strides and bfloat16, all of which can be copied.
    if (!error.matches(PyExc_BufferError) || !nb::hasattr(object, "__array_interface__")) throw;
    return std::nullopt;
  }
}

std::optional<Array> Loans::borrow_through(const ExchangeApi& api, nb::handle object) {
  DLManagedTensorVersioned* tensor = nullptr;
  if (api.to_tensor(object.ptr(), &tensor) != 0) throw nb::python_error();
  std::optional<CudaStream> stream;
  try {
    const Device& device = open_device(dlpack_device(tensor));
    stream = stream_of(api, device);
    if (stream && !adopt(device, *stream)) awaited_.push_back(device);
  } catch (...) {
    release_dlpack(tensor);
    throw;
  }
  // Borrowing waits for nothing, and takes less time than letting go of the GIL would.
  return from_dlpack(tensor, stream);
}

void Loans::settle(Value& result) const {
  if (any_) result.detach_arrays();
  for (const Device& device : awaited_) device.finish();
}

void add_exchange(nb::module_& module) {
  module.def("from_dlpack", import_array, "object"_a.none());
  module.def("from_dlpack_on_host", import_on_host);
  define_direct(module, "has_dlpack", [](Arguments arguments) {
    return nb::bool_(arguments.size() == 1 && protocol_of(nb::handle(arguments[0]).type()).has_dlpack);
  });
  module.def("to_dlpack", export_array);
  define_direct(module, "compose", compose);
  define_direct(module, "compose_for", compose_for);
  module.def("enter_stream", enter_stream);
}

}  // namespace isobit::python
