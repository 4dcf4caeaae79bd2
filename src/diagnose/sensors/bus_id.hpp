#pragma once

#include <string>

namespace isobit::diagnose {

/// The bus id, as sysfs writes it, of a device such as "cuda:0" or "opencl", or of a bus id in another spelling. Empty
/// for other text. Throws `DeviceError` for a device that does not exist or does not tell.
std::string bus_id_named(const std::string& name);

}  // namespace isobit::diagnose
