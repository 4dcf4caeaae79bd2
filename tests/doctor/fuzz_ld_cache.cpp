#include <cstdint>

#include "diagnose/doctor/loader/ld_cache.hpp"
#include "isobit/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    isobit::doctor::parse_ld_cache({reinterpret_cast<const char*>(data), size});
  } catch (const isobit::IoError&) {
    return 0;
  }
  return 0;
}
