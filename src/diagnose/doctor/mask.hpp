#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/doctor/facts.hpp"

namespace isobit::doctor {

/// CUDA_VISIBLE_DEVICES as the driver reads it: entry by entry, up to the first that names no GPU.
struct Mask {
  enum class Stop : std::uint8_t { end, empty, negative, not_an_index, out_of_range, unknown_uuid, repeated };

  struct Entry {
    std::string text;
    int gpu = -1;  ///< Its place among the GPUs given, or -1 if that cannot be told.
    bool has_stray_characters = false;
  };

  std::vector<Entry> accepted;
  Stop stop = Stop::end;
  std::string rejected;
};

/// With no `gpus` their number is unknown, and any index passes.
Mask read_mask(std::string_view value, const std::vector<Gpu>& gpus);

}  // namespace isobit::doctor
