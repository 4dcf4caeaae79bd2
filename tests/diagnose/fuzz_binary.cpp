// ELF files, archives, fatbins, cubins and HIP bundles.

#include <cstdint>
#include <cstdlib>

#include "diagnose/binary/gpu_code.hpp"
#include "diagnose/binary/kernels.hpp"
#include "diagnose/binary/linking.hpp"
#include "diagnose/binary/strings.hpp"
#include "isobit/error.hpp"

namespace {

template <class Read>
void allow_refusal(Read read) {
  try {
    read();
  } catch (const isobit::Error& error) {
    if (*error.what() == '\0') std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace isobit::diagnose;
  const Bytes file = Bytes::in_memory(std::string(data, data + size));
  allow_refusal([&] {
    const isobit::GpuCode code = read_gpu_code(file);
    for (const isobit::GpuCodeFit& fit :
         {fit_on_nvidia(code, {.capability = 90, .driver_cuda = 12000}), fit_on_amd(code, "gfx90a:xnack-")}) {
      const auto others = fit.needs_linking + fit.ptx_too_new + fit.compression_too_new + fit.no_image;
      if (fit.runnable() + others != fit.modules) std::abort();
    }
    kernels_in(file, size % 2 == 0 ? std::optional(90) : std::nullopt);
  });
  if (!is_elf(file)) return 0;
  allow_refusal([&] { read_linking(ElfFile(file)); });
  allow_refusal([&] { read_dynamic_symbols(ElfFile(file)); });
  allow_refusal([&] { find_strings(ElfFile(file), {"libcuda"}); });
  return 0;
}
