#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// The GPU code in a file, and the cards that can run it. Link isobit::diagnose.

namespace isobit {

/// What one piece of GPU code was built for.
struct GpuTarget {
  enum class Kind : std::uint8_t { cubin, ptx, lto_ir, amd_code, amd_ir };
  enum class Compression : std::uint8_t { none, lz4, zstd, zlib };

  Kind kind = Kind::cubin;
  int architecture = 0;         ///< 90 for sm_90a; 0 for AMD.
  std::string suffix = {};      ///< "a", "f" or empty.
  int ptx_version = 0;          ///< 87 for PTX 8.7; 0 for other kinds.
  std::string amd_target = {};  ///< Such as "gfx90a:xnack+".
  Compression compression = Compression::none;

  /// "sm_90a", "compute_75", "lto_90" or "gfx90a:xnack+".
  [[nodiscard]] std::string name() const;
  auto operator<=>(const GpuTarget&) const = default;
};

/// Modules built for the same targets. A module holds alternatives, usually of one source file, and the driver picks
/// one of them.
struct GpuModules {
  std::vector<GpuTarget> targets;
  std::uint64_t count = 0;
};

/// The pieces of code that were built for one target.
struct GpuImages {
  GpuTarget target;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;  ///< Uncompressed.
};

struct GpuCode {
  /// "executable", "library", "object", "archive", "fatbin", "cubin", "ptx", "amd_code_object" or "offload_bundle".
  std::string format;
  std::vector<GpuImages> images;
  /// Without a program's empty modules, such as the one that nvcc adds when it links: their targets do not matter.
  std::vector<GpuModules> modules;
  /// Parts that may hold more GPU code but could not be read. Not yet safe for a terminal.
  std::vector<std::string> not_checked;
};

/// Reads the file without running it. Throws `IoError` if it is unreadable, damaged or of another format.
GpuCode inspect_gpu_code(const std::filesystem::path& file);

struct NvidiaCard {
  int capability = 0;                   ///< 90 for compute capability 9.0.
  std::optional<int> driver_cuda = {};  ///< As from cuDriverGetVersion: 12040 for 12.4. Unknown means new enough.
  bool uses_cubins = true;              ///< False under CUDA_FORCE_PTX_JIT=1.
  bool uses_ptx = true;                 ///< False under CUDA_DISABLE_PTX_JIT=1.
};

/// How many of one vendor's modules fare how on a card. Libraries such as cuBLAS have modules for one architecture on
/// purpose, so only `runnable() == 0` proves a fault.
struct GpuCodeFit {
  std::uint64_t modules = 0;
  std::uint64_t native = 0;
  std::uint64_t compiled_at_load = 0;     ///< From PTX, or AMD's SPIR-V.
  std::uint64_t needs_linking = 0;        ///< Intermediate code only, for a linker to finish.
  std::uint64_t ptx_too_new = 0;          ///< For the driver.
  std::uint64_t compression_too_new = 0;  ///< For the driver.
  std::uint64_t no_image = 0;
  /// The oldest driver, as its CUDA version, that reads the PTX and the compression of every module with code for this
  /// card. 0 if any does, or if the PTX is newer than our table.
  int least_driver_cuda = 0;

  [[nodiscard]] std::uint64_t runnable() const { return native + compiled_at_load; }
};

GpuCodeFit fit_on_nvidia(const GpuCode& code, const NvidiaCard& card);
/// `card` is such as "gfx1030" or "gfx90a:sramecc+:xnack-". A feature that it does not name matches either setting.
GpuCodeFit fit_on_amd(const GpuCode& code, const std::string& card);

struct GpuArchitecture {
  std::string name;    ///< "sm_90" or "gfx1100".
  int capability = 0;  ///< 0 for AMD.
  std::string cards;   ///< Such as "H100, H200, GH200".
};

/// The architectures that we know cards of: NVIDIA's and then AMD's, oldest first.
const std::vector<GpuArchitecture>& gpu_architectures();

}  // namespace isobit
