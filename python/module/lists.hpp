#pragma once

#include "call.hpp"

// Arrays from and to Python's own numbers.

namespace isobit::python {

/// Arguments: nested lists or tuples, a type or None, and a device. Gives None for all but plain numbers that are
/// evenly nested and that the type holds, which the package then converts or refuses itself.
nb::object from_lists(Arguments arguments);

/// Both wait for the device.
nb::object to_lists(const Array& array);
nb::object only_number(const Array& array);

}  // namespace isobit::python
