#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "isobit/gpu_code.hpp"

// How many blocks of a CUDA kernel share one multiprocessor (SM). Needs no GPU. Link isobit::diagnose.

namespace isobit {

struct KernelNeeds {
  int registers = 0;                         ///< For each thread.
  std::uint64_t shared_bytes = 0;            ///< For each block, static and dynamic, without what the driver reserves.
  int barriers = 1;                          ///< Hardware barriers; __syncthreads() is one.
  std::optional<int> max_threads = {};       ///< From __launch_bounds__.
  std::optional<int> required_threads = {};  ///< From PTX's .reqntid.
};

struct CompiledKernel {
  std::string symbol;
  std::string name = {};  ///< Demangled.
  GpuTarget target = {};
  KernelNeeds needs = {};  ///< With its static shared memory.
};

/// The kernels of a cubin, or of the cubins in any file that `inspect_gpu_code` reads. Given a card's capability, only
/// those of the cubins that the driver would pick. Throws `IoError`.
std::vector<CompiledKernel> read_kernels(const std::filesystem::path& file, std::optional<int> capability = {});

struct ResourceLimit {
  std::string resource;  ///< "warps", "blocks", "registers", "shared_memory", "barriers" or "launch_bounds".
  int blocks_per_sm = 0;
};

struct Occupancy {
  int threads = 0;
  int blocks_per_sm = 0;  ///< 0 if the kernel cannot be launched.
  int warps_per_sm = 0;
  int max_warps_per_sm = 0;
  std::vector<ResourceLimit> limits;  ///< What each resource that the kernel uses would allow alone.
};

/// 90 for "sm_90", "sm_90a", "compute_90", "90" or "9.0". Throws `ValueError`.
int capability_named(const std::string& name);

/// Assumes that the kernel has opted in to more than 48 KiB of shared memory where it needs that. Throws `ValueError`
/// for an architecture that we do not know, or numbers that no kernel can have.
Occupancy occupancy(int capability, const KernelNeeds& needs, int threads);
/// The largest block of those that keep the most threads on an SM, as the driver chooses. Nothing if none can launch.
std::optional<Occupancy> best_occupancy(int capability, const KernelNeeds& needs);

struct Waves {
  std::uint64_t blocks_per_wave = 0;
  std::uint64_t count = 0;
  std::uint64_t tail_blocks = 0;  ///< Those of a last wave that is not full.
  double efficiency = 0;          ///< The share of the waves' places that blocks fill.
};

/// Throws `ValueError` unless all three are positive.
Waves waves(std::uint64_t blocks, int blocks_per_sm, int sms);

}  // namespace isobit
