#include "image/filter_job.hpp"

#include <fmt/format.h>

namespace isobit {

Work FilterJob::work() const {
  const auto inputs = static_cast<double>(image.frames * image.height * image.width * image.channels);
  double outputs = inputs;
  std::string_view name = "filter";
  std::int64_t taps = 0;
  double operations = 0;
  if (const auto* symmetric = std::get_if<SymmetricFilter>(&filter)) {
    name = "blur";
    taps = 2 * (std::ssize(symmetric->vertical) + std::ssize(symmetric->horizontal) - 1);
  } else if (const auto* resampling = std::get_if<ResamplingFilter>(&filter)) {
    name = resampling->is_vertical ? "resize columns" : "resize rows";
    taps = resampling->taps;
    outputs *= static_cast<double>(resampling->length) /
               static_cast<double>(resampling->is_vertical ? image.height : image.width);
    if (const auto& rows = resampling->then_rows) {
      name = "resize";
      operations = 2 * outputs * static_cast<double>(taps);
      taps = rows->taps;
      outputs *= static_cast<double>(rows->length) / static_cast<double>(image.width);
    }
  } else {
    taps = std::get<TapFilter>(filter).count;
  }
  return {fmt::format("{} {}", name, dtype_name(input_type)),
          inputs * static_cast<double>(item_size(input_type)) + outputs * static_cast<double>(item_size(output_type)),
          operations + 2 * outputs * static_cast<double>(taps)};
}

}  // namespace isobit
