#pragma once

#include <deque>
#include <string>
#include <vector>

#include "isobit/sensors.hpp"

namespace isobit::cli {

/// The readings and the processes of each GPU, as plain lines.
std::string readings_text(const std::vector<GpuReading>& gpus);

/// The same, with graphs of the recent past.
class TopScreen {
 public:
  explicit TopScreen(bool unicode) : unicode_(unicode) {}

  void add(std::vector<GpuReading> gpus);
  /// The graphs get as many of the rows as the rest leaves.
  [[nodiscard]] std::string draw(int columns, int rows) const;

 private:
  bool unicode_;
  std::deque<std::vector<GpuReading>> history_;
};

}  // namespace isobit::cli
