// Python's array type. What small calls use most is here, and isobit/_array.py adds the other methods.

#include <Python.h>
#include <structmember.h>

#include <algorithm>
#include <cstddef>

#include "assignment.hpp"
#include "isobit/error.hpp"
#include "lists.hpp"
#include "queue_names.hpp"
#include "row_calls.hpp"

namespace isobit::python {
namespace {

struct Instance {
  PyObject header;
  PyObject* weak_references;
  alignas(ArrayObject) std::byte content[sizeof(ArrayObject)];
};

PyTypeObject* array_type = nullptr;

ArrayObject& content_of(PyObject* self) {
  return *std::launder(reinterpret_cast<ArrayObject*>(reinterpret_cast<Instance*>(self)->content));
}
const Array& array_of(PyObject* self) { return content_of(self).array(); }

void destroy(PyObject* self) {
  if (reinterpret_cast<Instance*>(self)->weak_references != nullptr) PyObject_ClearWeakRefs(self);
  std::destroy_at(&content_of(self));
  PyObject_Free(self);
  Py_DECREF(array_type);
}

PyObject* refuse_to_make(PyTypeObject* /*type*/, PyObject* /*arguments*/, PyObject* /*keywords*/) {
  return PyErr_Format(PyExc_TypeError, "use isobit.asarray to make an Array");
}

template <std::size_t Length>
struct Name {
  constexpr Name(const char (&given)[Length]) { std::copy_n(given, Length, text); }
  char text[Length]{};
};

template <Name Row, class... Objects>
PyObject* call_named(Objects... objects) {
  return guarded([&] {
    static const RowCall& row = RowCall::named(Row.text);
    return row(std::array{objects...});
  });
}

template <Name Row>
PyObject* binary(PyObject* a, PyObject* b) {
  PyObject* result = call_named<Row>(a, b);
  if (result != nullptr || PyErr_ExceptionMatches(hooks().not_an_array.ptr()) == 0) return result;
  PyErr_Clear();
  return Py_NewRef(Py_NotImplemented);
}

PyObject* power(PyObject* base, PyObject* exponent, PyObject* modulus) {
  return modulus == Py_None ? binary<"pow">(base, exponent) : Py_NewRef(Py_NotImplemented);
}

PyObject* product(PyObject* a, PyObject* b) {
  static PyObject* const rule = PyUnicode_InternFromString("sm90");
  return call_named<"matmul">(a, b, rule, Py_None);
}

/// As with NumPy's integers, `[0] * a.sum()` is a longer list.
PyObject* times(PyObject* a, PyObject* b) {
  const auto repeats = [](PyObject* list, PyObject* count) {
    ArrayObject* number = PyList_Check(list) != 0 || PyTuple_Check(list) != 0 ? ArrayObject::in(count) : nullptr;
    return number != nullptr && number->is_number() && dtype_kind(number->array().dtype()) == DTypeKind::signed_integer;
  };
  const nb::object answer = nb::steal(guarded([&] { return nb::bool_(repeats(a, b) || repeats(b, a)); }));
  return !answer ? nullptr : answer.is(Py_True) ? Py_NewRef(Py_NotImplemented) : binary<"multiply">(a, b);
}

/// `a += b` and its like.
template <auto Operator>
PyObject* in_place(PyObject* a, PyObject* b) {
  const nb::object result = nb::steal(Operator(a, b));
  return !result ? nullptr : guarded([&] { return updated(a, result); });
}

PyObject* power_in_place(PyObject* base, PyObject* exponent, PyObject* /*modulus*/) {
  return in_place<binary<"pow">>(base, exponent);
}

PyObject* compare(PyObject* a, PyObject* b, int relation) {
  // In the order of Py_LT to Py_GE.
  constexpr std::array relations{binary<"less">,      binary<"less_equal">, binary<"equal">,
                                 binary<"not_equal">, binary<"greater">,    binary<"greater_equal">};
  return relations.at(relation)(a, b);
}

PyObject* item_at(PyObject* self, Py_ssize_t position) {
  const nb::object index = nb::steal(PyLong_FromSsize_t(position));
  return index ? call_named<"subscript">(self, index.ptr()) : nullptr;
}

Py_ssize_t length_of(PyObject* self) {
  if (array_of(self).ndim() > 0) return array_of(self).shape()[0];
  PyErr_SetString(PyExc_TypeError, "an array with no axes has no length");
  return -1;
}

nb::object shape_of(const Array& array) { return tuple_of(array.shape()); }
nb::object rank_of(const Array& array) { return nb::int_(array.ndim()); }
nb::object size_of(const Array& array) { return nb::int_(array.size()); }
nb::object type_of(const Array& array) {
  return nb::borrow(hooks().dtypes.at(static_cast<std::size_t>(array.dtype())));
}
nb::object type_name_of(const Array& array) { return Value(dtype_name(array.dtype())).to_python(); }
nb::object device_name_of(const Array& array) { return Value(name_of(array.device())).to_python(); }

// NOLINTNEXTLINE(performance-unnecessary-value-param): see `ArrayObject::array`.
nb::object lists_of(Array array) { return to_lists(array); }

template <auto Function, class Unused>
PyObject* from_array(PyObject* self, Unused /*unused*/) {
  return guarded([&] { return Function(array_of(self)); });
}

/// `message` has a place for the shape.
PyObject* number_in(PyObject* self, const char* message) {
  return guarded([&] {
    if (array_of(self).size() == 1) return only_number(Array(array_of(self)));
    PyErr_Format(PyExc_ValueError, message, shape_of(array_of(self)).ptr());
    return nb::object();
  });
}

PyObject* item(PyObject* self, PyObject* /*unused*/) {
  return number_in(self, "item: an array of shape %R is not one number");
}

template <auto Convert>
PyObject* as_number(PyObject* self) {
  const nb::object number = nb::steal(number_in(self, "an array of shape %R is not one number"));
  return number ? Convert(number.ptr()) : nullptr;
}

int as_truth(PyObject* self) {
  const nb::object number =
      nb::steal(number_in(self, "an array of shape %R is neither true nor false; use any() or all()"));
  return number ? PyObject_IsTrue(number.ptr()) : -1;
}

int get_buffer(PyObject* self, Py_buffer* buffer, int flags) {
  buffer->obj = nullptr;
  try {
    fill_buffer(content_of(self), *buffer, flags);
    buffer->obj = Py_NewRef(self);
    return 0;
  } catch (const MemoryError& error) {
    raise_as(PyExc_MemoryError, error);
  } catch (const std::exception& error) {
    raise_as(PyExc_BufferError, error);
  }
  return -1;
}

template <class Pointer>
PyType_Slot slot(int number, Pointer* pointer) {
  return {number, reinterpret_cast<void*>(pointer)};
}

}  // namespace

ArrayObject* ArrayObject::in(nb::handle object) {
  return Py_TYPE(object.ptr()) == array_type ? &content_of(object.ptr()) : nullptr;
}

nb::object wrap(Array array) {
  auto* instance = PyObject_New(Instance, array_type);
  if (instance == nullptr) throw nb::python_error();
  instance->weak_references = nullptr;
  new (instance->content) ArrayObject(std::move(array));
  return nb::steal(&instance->header);
}

void add_array_type(nb::module_& module) {
  static PyGetSetDef properties[] = {{"shape", from_array<shape_of>, nullptr, "The length of each axis.", nullptr},
                                     {"ndim", from_array<rank_of>, nullptr, "The number of axes.", nullptr},
                                     {"size", from_array<size_of>, nullptr, "The number of elements.", nullptr},
                                     {"dtype", from_array<type_of>, nullptr, "The type of the elements.", nullptr},
                                     {"T", [](PyObject* self, void*) { return call_named<"transpose">(self, Py_None); },
                                      nullptr, "The array with its axes reversed.", nullptr},
                                     {"mT", [](PyObject* self, void*) { return call_named<"matrix_transpose">(self); },
                                      nullptr, "The array with its last two axes exchanged.", nullptr},
                                     {"_dtype_name", from_array<type_name_of>, nullptr, nullptr, nullptr},
                                     {"_device_name", from_array<device_name_of>, nullptr, nullptr, nullptr},
                                     {}};
  static PyMethodDef methods[] = {
      {"item", item, METH_NOARGS, "item($self)\n--\n\nThe only element, as Python's own number. Waits for the device."},
      {"tolist", from_array<lists_of>, METH_NOARGS,
       "tolist($self)\n--\n\nNested lists of Python's own numbers. Waits for the device."},
      {}};
  static PyMemberDef members[] = {
      {"__weaklistoffset__", T_PYSSIZET, offsetof(Instance, weak_references), READONLY, nullptr}, {}};
  PyType_Slot slots[] = {slot(Py_tp_new, refuse_to_make),
                         slot(Py_tp_dealloc, destroy),
                         slot(Py_tp_getset, properties),
                         slot(Py_tp_methods, methods),
                         slot(Py_tp_members, members),
                         slot(Py_tp_richcompare, compare),
                         slot(Py_bf_getbuffer, get_buffer),
                         slot(
                             Py_bf_releasebuffer, +[](PyObject*, Py_buffer* buffer) { release_buffer(*buffer); }),
                         slot(Py_mp_subscript, call_named<"subscript", PyObject*, PyObject*>),
                         slot(Py_sq_item, item_at),
                         slot(Py_sq_length, length_of),
                         slot(Py_nb_bool, as_truth),
                         slot(Py_nb_int, as_number<PyNumber_Long>),
                         slot(Py_nb_float, as_number<PyNumber_Float>),
                         slot(Py_nb_absolute, call_named<"abs", PyObject*>),
                         slot(Py_nb_invert, call_named<"invert", PyObject*>),
                         slot(Py_nb_negative, call_named<"negative", PyObject*>),
                         slot(Py_nb_positive, call_named<"positive", PyObject*>),
                         slot(Py_nb_add, binary<"add">),
                         slot(Py_nb_subtract, binary<"subtract">),
                         slot(Py_nb_multiply, times),
                         slot(Py_nb_true_divide, binary<"divide">),
                         slot(Py_nb_floor_divide, binary<"floor_divide">),
                         slot(Py_nb_remainder, binary<"remainder">),
                         slot(Py_nb_and, binary<"bitwise_and">),
                         slot(Py_nb_or, binary<"bitwise_or">),
                         slot(Py_nb_xor, binary<"bitwise_xor">),
                         slot(Py_nb_lshift, binary<"left_shift">),
                         slot(Py_nb_rshift, binary<"right_shift">),
                         slot(Py_nb_power, power),
                         slot(Py_nb_matrix_multiply, product),
                         slot(Py_mp_ass_subscript, set_items),
                         slot(Py_nb_inplace_add, in_place<binary<"add">>),
                         slot(Py_nb_inplace_subtract, in_place<binary<"subtract">>),
                         slot(Py_nb_inplace_multiply, in_place<binary<"multiply">>),
                         slot(Py_nb_inplace_true_divide, in_place<binary<"divide">>),
                         slot(Py_nb_inplace_floor_divide, in_place<binary<"floor_divide">>),
                         slot(Py_nb_inplace_remainder, in_place<binary<"remainder">>),
                         slot(Py_nb_inplace_lshift, in_place<binary<"left_shift">>),
                         slot(Py_nb_inplace_rshift, in_place<binary<"right_shift">>),
                         slot(Py_nb_inplace_xor, in_place<binary<"bitwise_xor">>),
                         slot(Py_nb_inplace_and, in_place<binary<"bitwise_and">>),
                         slot(Py_nb_inplace_or, in_place<binary<"bitwise_or">>),
                         slot(Py_nb_inplace_power, power_in_place),
                         slot(Py_nb_inplace_matrix_multiply, in_place<product>),
                         {}};
  PyType_Spec spec{"isobit.Array", sizeof(Instance), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
  PyObject* type = PyType_FromSpec(&spec);
  if (type == nullptr) throw nb::python_error();
  array_type = reinterpret_cast<PyTypeObject*>(type);
  module.attr("ArrayBase") = nb::handle(type);

  define_direct(module, "from_lists", from_lists);
  define_direct(module, "evaluate_own", [](Arguments arguments) {
    const Array* array = arguments.size() == 1 ? unwrap(arguments[0]) : nullptr;
    if (array == nullptr) throw nb::type_error("evaluate_own: takes one of our arrays");
    unlocked_unless(is_small_on_cpu(*array), [held = *array] { eval(held); });
    return nb::borrow(arguments[0]);
  });
}

}  // namespace isobit::python
