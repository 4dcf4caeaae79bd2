#pragma once

#include <functional>
#include <string_view>

#include "csv/layout.hpp"
#include "csv/reader.hpp"

namespace isobit::csv {

/// A run of whole rows, and the places where its results may be kept.
struct Chunk {
  std::string_view text;
  /// Its position in the file.
  std::size_t index = 0;
  /// Below `Division::threads`, and this chunk's own while it is parsed.
  std::size_t worker = 0;
  /// Below `Pass::wave`, and this chunk's own until it is finished.
  std::size_t place = 0;
};

/// How many chunks are parsed before any is finished. Threads idle at the end of each wave, so waves are long unless
/// each chunk's values must be held until then.
inline std::size_t wave_size(const Division& division, bool holds_values) {
  return (holds_values ? 6 : 24) * static_cast<std::size_t>(division.threads);
}

struct Pass {
  std::size_t wave = 1;
  /// Runs on any thread.
  std::function<void(const Chunk&)> parse;
  /// Runs on the calling thread in file order, without the text. If `parse` threw, that is rethrown in its place.
  std::function<void(std::size_t place)> finish;
  Progress progress;
  /// Put before the message of an error in reading the file.
  std::string_view file_name;
};

/// Goes once through the data rows, on all threads.
void run_pass(TextFile& file, const Layout& layout, const Division& division, const Pass& pass);

}  // namespace isobit::csv
