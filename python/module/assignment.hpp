#pragma once

#include "objects.hpp"

namespace isobit::python {

/// `self[index] = values`.
int set_items(PyObject* self, PyObject* index, PyObject* values);

/// What `self += b` and its like give, for the result of `self + b`.
nb::object updated(nb::handle self, nb::handle result);

}  // namespace isobit::python
