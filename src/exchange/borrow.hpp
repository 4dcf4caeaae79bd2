#pragma once

#include "isobit/sharing.hpp"

namespace isobit {

/// `borrow`, for a caller that can give up the view: copying it would be a good part of a small call.
Array borrow_view(MemoryView view, std::optional<CudaStream> producer);

}  // namespace isobit
