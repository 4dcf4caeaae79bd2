#include "assignment.hpp"

#include "call.hpp"

namespace isobit::python {
namespace {

/// NumPy's "same_kind" allows a cast to this rank or a higher one.
int casting_rank(DType dtype) {
  switch (dtype_kind(dtype)) {
    case DTypeKind::floating: return 3;
    case DTypeKind::signed_integer: return 2;
    case DTypeKind::unsigned_integer: return 1;
    case DTypeKind::boolean: break;
  }
  return 0;
}

ArrayObject& only_array(Arguments arguments) {
  ArrayObject* object = arguments.size() == 1 ? ArrayObject::in(arguments[0]) : nullptr;
  if (object == nullptr) throw nb::type_error("expected one of our arrays");
  return *object;
}

}  // namespace

int set_items(PyObject* self, PyObject* index, PyObject* values) {
  const nb::object done = nb::steal(guarded([&] {
    if (values == nullptr) throw nb::value_error("an array's elements cannot be deleted");
    nb::object given = nb::borrow(values);
    if (PyList_Check(values) != 0 || PyTuple_Check(values) != 0) {
      given = call_python(hooks().convert_values, nb::make_tuple(given, nb::handle(self)));
    }
    const std::array arguments{self, index, given.ptr()};
    Call call("assign", arguments, arguments.size());
    // A handle on the array would count as a reader.
    call.next<nb::handle>();
    const auto subscripts = call.next<std::vector<Subscript>>();
    const auto source = call.next<Operand>();
    if (!is_float(unwrap(self)->dtype())) call.check_numbers();
    ArrayObject::in(self)->write(subscripts, source, [&] {
      Value nothing;
      call.settle(nothing);
    });
    return nb::none();
  }));
  return done ? 0 : -1;
}

nb::object updated(nb::handle self, nb::handle result) {
  ArrayObject& target = *ArrayObject::in(self);
  const Array* values = unwrap(result);
  if (values == nullptr || target.is_number()) return nb::borrow(result);
  const DType dtype = target.array().dtype();
  if (casting_rank(values->dtype()) > casting_rank(dtype)) {
    nb::raise_type_error("an array of %s cannot take a result of %s in place; write a = a + b, or convert it first",
                         dtype_name(dtype).data(), dtype_name(values->dtype()).data());
  }
  if (values->shape() != target.array().shape()) {
    PyErr_Format(PyExc_ValueError, "an array of shape %R cannot take a result of shape %R in place; write a = a + b",
                 tuple_of(target.array().shape()).ptr(), tuple_of(values->shape()).ptr());
    throw nb::python_error();
  }
  target.write({}, astype(*values, dtype));
  return nb::borrow(self);
}

void add_assignment(nb::module_& module) {
  define_direct(module, "read_only", [](Arguments arguments) {
    only_array(arguments).make_read_only();
    return nb::borrow(arguments[0]);
  });
  define_direct(module, "is_number", [](Arguments arguments) { return nb::bool_(only_array(arguments).is_number()); });
  define_direct(module, "is_contiguous",
                [](Arguments arguments) { return nb::bool_(only_array(arguments).is_contiguous()); });
  define_direct(module, "are_related", [](Arguments arguments) {
    return nb::bool_(arguments.size() == 2 &&
                     only_array(arguments.first(1)).is_related_to(only_array(arguments.last(1))));
  });
  define_direct(module, "as_variable", [](Arguments arguments) {
    ArrayObject& number = only_array(arguments);
    if (!number.is_number()) return nb::borrow(arguments[0]);
    nb::object variable = wrap(number.is_shared() ? copy(number.array()) : number.array());
    ArrayObject::in(variable)->make_variable();
    return variable;
  });
}

}  // namespace isobit::python
