#include "operation.hpp"

#include <algorithm>
#include <cstring>

#include "../gil.hpp"

namespace isobit::python::torch {
namespace {

Scalar whole_number(PyObject* object) {
  int overflow = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
  return overflow == 0 ? Scalar(number) : Scalar(nb::cast<std::uint64_t>(nb::handle(object)));
}

std::pmr::vector<Argument> read_arguments(std::span<PyObject* const> objects, std::pmr::memory_resource& lists) {
  std::pmr::vector<Argument> arguments(objects.size(), &lists);
  for (std::size_t k = 0; k < objects.size(); ++k) read_argument(objects[k], arguments[k]);
  return arguments;
}

/// A tensor that is on the call's device. A single number on the CPU may meet tensors anywhere.
const Argument& leading_tensor(std::span<const Argument> arguments, std::span<const Argument> destinations) {
  const Argument* leader = nullptr;
  const Argument* number = nullptr;
  for (const std::span<const Argument> group : {destinations, arguments}) {
    for (In argument : group) {
      if (!argument.view) continue;
      const Device& device = argument.view->device;
      if (group.data() == arguments.data() && argument.view->shape.empty() && device.kind() == DeviceKind::cpu) {
        number = &argument;
      } else if (leader == nullptr) {
        leader = &argument;
      } else if (device != leader->view->device) {
        throw ValueError("Expected all tensors to be on the same device, but found at least two devices, " +
                         leader->view->device.name() + " and " + device.name() + "!");
      }
    }
  }
  // Only numbers were given, and they are on the CPU.
  static const Argument& none = *new Argument{.view = MemoryView{nullptr, DType::f64, {}, {}, Device::cpu()}};
  return leader != nullptr ? *leader : number != nullptr ? *number : none;
}

/// A 0-d tensor of the CPU as a constant of another device, so that nothing is uploaded.
Array carried_over(const MemoryView& view, const Device& device) {
  const Array number = borrow(view);
  if (is_float(view.dtype)) return full({}, astype(number, DType::f64).item<double>(), view.dtype, device);
  return constant(astype(number, DType::i64).item<std::int64_t>(), view.dtype, device);
}

bool is_small(In argument) { return !argument.view || size_of(argument.view->shape) <= most_small_elements; }

bool can_cast(DType from, DType to) {
  return is_float(to) || from == DType::boolean || (!is_float(from) && to != DType::boolean);
}

}  // namespace

void read_argument(PyObject* object, Argument& argument) {
  argument.object = object;
  if (object == nullptr || object == Py_None) return;
  if (is_tensor(object)) {
    argument.view = view_of(object);
  } else if (PyBool_Check(object)) {
    argument.number = object == Py_True;
  } else if (PyLong_Check(object)) {
    argument.number = whole_number(object);
  } else if (PyFloat_Check(object)) {
    argument.number = PyFloat_AS_DOUBLE(object);
  } else if (PyList_Check(object) || PyTuple_Check(object)) {
    argument.list.emplace();
    for (const nb::handle item : nb::handle(object)) argument.list->push_back(nb::cast<std::int64_t>(nb::int_(item)));
  } else if (PyUnicode_Check(object)) {
    argument.text = nb::borrow<nb::str>(object).c_str();
  } else {
    argument.dtype = dtype_named(object);
    if (!argument.dtype && !nb::hasattr(object, "manual_seed")) {
      throw Unsupported(std::string("it has ") + nb::repr(nb::handle(object)).c_str());
    }
  }
}

Operation::Operation(const Row& row, std::span<PyObject* const> arguments, std::span<PyObject* const> destinations,
                     bool is_in_place, std::pmr::memory_resource& lists)
    : Operation(row, read_arguments(arguments, lists), read_arguments(destinations, lists), is_in_place) {}

Operation::Operation(const Row& row, std::pmr::vector<Argument> arguments, std::pmr::vector<Argument> destinations,
                     bool is_in_place)
    : Context(leading_tensor(arguments, destinations).view->device),
      row_(row),
      arguments_(std::move(arguments)),
      destinations_(std::move(destinations)),
      is_in_place_(is_in_place),
      home_(device_),
      allocations_(home_, *arguments_.get_allocator().resource()) {
  tensor_ = leading_tensor(arguments_, destinations_).object;
  if (!destinations_.empty()) out_ = &destinations_[0].view.value();
  if (bridge().worker && home_.kind() == DeviceKind::cpu) device_ = *bridge().worker;
}

Operation::~Operation() {
  for (auto* group : {&arguments_, &destinations_}) {
    for (Argument& argument : *group) {
      if (argument.view) recycle(std::move(*argument.view));
    }
  }
}

Results Operation::compute(const GuestScope& scope) {
  for (Argument& argument : arguments_) {
    if (!argument.view) continue;
    argument.values = argument.view->device == home_ ? scope.read(*argument.view) : carried_over(*argument.view, home_);
    if (device_ != home_) argument.values = argument.values->to(device_);
  }
  const std::optional<DType> dtype = promote(row_, arguments_, device_);
  Results results = row_.function(*this, arguments_);
  if (row_.operands == 0) return results;

  std::array<const MemoryView*, 4> operands{};
  std::size_t count = 0;
  for (In operand : std::span(arguments_).first(row_.operands)) {
    if (operand.view) operands.at(count++) = &*operand.view;
  }
  if (dtype) results[0].values = astype(results[0].values.value(), *dtype);
  for (Result& result : results) {
    // A loss is pointwise up to its sum.
    if (destinations_.empty() && !result.strides && result.values->ndim() > 0)
      result.strides = strides_like(result.values->shape(), std::span(operands).first(count));
  }
  return results;
}

void Operation::prepare(Argument& destination, Array& values) const {
  MemoryView& view = destination.view.value();
  if (values.dtype() != view.dtype) {
    check(row_.operands > 0 && can_cast(values.dtype(), view.dtype), "the result cannot be cast to the type of out");
    values = astype(values, view.dtype);
  }
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    check(view.shape[axis] <= 1 || view.strides[axis] != 0 || values.size() == 0,
          "elements of the destination share their memory");
  }
  const auto is_read_elsewhere = [&](In input) {
    return input.view && may_overlap(*input.view, view) &&
           !(row_.operands > 0 && values.shape() == view.shape && have_same_places(*input.view, view));
  };
  if (std::ranges::any_of(arguments_, is_read_elsewhere)) values = detach(copy(values));
  if (values.shape() == view.shape) return;
  check(!is_in_place_, "the result's shape is not that of the tensor that is changed in place");
  const Locked gil;
  bridge().resize(destination.object, tuple_of(values.shape()));
  view = view_of(destination.object);
}

std::size_t Operation::store(const GuestScope& scope, const Array& values, Strides strides) {
  MemoryView wanted{nullptr, values.dtype(), values.shape(), std::move(strides), home_};
  const std::optional<MemoryView> found = GuestScope::find(values);
  if (found) wanted.data = found->data;
  const bool lies_so = found && have_same_places(*found, wanted);
  if (const auto kept = lies_so ? allocations_.keep_as_result(wanted) : std::nullopt) return *kept;
  const std::size_t made = allocations_.make_result(wanted);
  if (lies_so && is_small_on_cpu(values) && values.size() > 0) {
    std::memcpy(const_cast<void*>(wanted.data), found->data, values.size() * item_size(wanted.dtype));
  } else {
    scope.write(values, wanted);
  }
  return made;
}

nb::object Operation::run() {
  const std::optional<CudaStream> stream = stream_of(*bridge().api, home_);
  std::pmr::vector<Stored> stored(arguments_.get_allocator());
  std::vector<std::size_t> asserted;
  {
    // Giving up the GIL, and taking it for each allocation, would be a tenth of a small call. A GPU's queue has locks
    // whose holders may need it.
    std::optional<Unlocked> unlocked;
    if (device_.kind() != DeviceKind::cpu || !std::ranges::all_of(arguments_, is_small)) unlocked.emplace();
    const GuestScope scope(home_, allocations_, stream);
    // No array may outlive the scope, however it ends.
    const auto forget = [](Operation* self) {
      for (Argument& argument : self->arguments_) argument.values.reset();
      self->updates_.clear();
      self->requirements_.clear();
    };
    const std::unique_ptr<Operation, decltype(forget)> forgets(this, forget);
    Results results = compute(scope);
    for (std::size_t k = 0; k < results.size(); ++k) {
      std::optional<Array>& values = results[k].values;
      if (values && device_ != home_) values = values->to(home_);
      if (values && k < destinations_.size()) prepare(destinations_[k], *values);
    }
    for (const Array& holds : requirements_) asserted.push_back(store(scope, holds, {}));
    for (std::size_t k = 0; k < results.size(); ++k) {
      auto& [values, strides] = results[k];
      if (k < destinations_.size()) {
        if (values) scope.write(*values, destinations_[k].view.value());
        stored.emplace_back(destinations_[k].object);
      } else if (values) {
        stored.emplace_back(store(scope, *values, strides ? std::move(*strides) : contiguous_strides(values->shape())));
      } else {
        stored.emplace_back();
      }
    }
    for (const auto& [argument, values] : updates_) {
      scope.write(astype(values, argument->view->dtype).to(home_), argument->view.value());
    }
  }
  for (const std::size_t holds : asserted) bridge().assert_later(allocations_.take(holds));
  const auto object = [&](const Stored& place) {
    if (const auto* made = std::get_if<std::size_t>(&place)) return allocations_.take(*made);
    return place.index() == 0 ? nb::none() : nb::borrow(std::get<nb::handle>(place));
  };
  if (stored.size() <= 1) return stored.empty() ? nb::none() : object(stored[0]);
  nb::list objects;
  for (const Stored& place : stored) objects.append(object(place));
  return nb::tuple(objects);
}

}  // namespace isobit::python::torch
