#pragma once

#include <string>

#include "diagnose/doctor/facts.hpp"

namespace isobit::doctor {

bool in_slurm_job(const Facts& facts);

/// The variable that holds the node-wide ids of this step's or job's GPUs. Empty if there is none.
std::string slurm_gpu_variable(const Facts& facts);

/// Which physical GPUs the job holds, and what each is called in CUDA.
Lines describe_allocation(const Facts& facts);

}  // namespace isobit::doctor
