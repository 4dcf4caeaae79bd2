#pragma once

#include "command.hpp"
#include "isobit/estimate.hpp"

namespace isobit::cli {

/// Whether `chosen_device` goes by the job. An empty `JobSize` then asks for a GPU, if there is one.
bool is_device_automatic(const Invocation& invocation);

/// Counts the bytes that kernels move as the operations that would take as long.
JobSize job_size_of(const WorkEstimate& estimate);

}  // namespace isobit::cli
