#pragma once

#include <string>

#include "isobit/device.hpp"

// Python names devices by strings, so a GPU's further queues get names too: "cuda:0/1". They last as long as the
// process.

namespace isobit::python {

Device open_named(const std::string& name);
std::string name_of(const Device& device);

/// Opens the next queue of the device. The CPU has no queues, and is its own.
Device open_next_queue(const Device& device);

}  // namespace isobit::python
