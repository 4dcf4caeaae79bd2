#include <cstdint>
#include <cstdlib>

#include "diagnose/doctor/machine.hpp"
#include "diagnose/doctor/slurm.hpp"
#include "diagnose/doctor/snapshot/format.hpp"
#include "isobit/error.hpp"

// Whatever opens must be safe to draw conclusions from, and must be written again without loss.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace isobit::doctor;
  Facts facts;
  try {
    facts = decode_snapshot({reinterpret_cast<const char*>(data), size});
  } catch (const isobit::IoError&) {
    return 0;
  }
  selected_gpus(facts);
  describe_allocation(facts);
  driver_cuda_version(facts);
  const auto unchanged = [](const std::string& text) { return text; };
  const std::string text = encode_snapshot(facts, unchanged);
  if (encode_snapshot(decode_snapshot(text), unchanged) != text) std::abort();
  return 0;
}
