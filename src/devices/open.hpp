#pragma once

#include <string_view>

#include "backend/tuning.hpp"
#include "isobit/device.hpp"

namespace isobit {

/// A queue of its own on the named device, with its own pool and kernels, and without the known answers.
Device open_tuned(std::string_view name, const Tuning& tuning);

}  // namespace isobit
