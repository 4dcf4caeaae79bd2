#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "csv/rows.hpp"
#include "csv/stored_bytes.hpp"

namespace isobit::csv {

/// How the work is divided, which changes no result.
struct Division {
  /// 0 is every core, or as ISOBIT_TUNING says.
  int threads = 0;
  std::size_t chunk_bytes = std::size_t{1} << 20;
};

/// A CSV file whose schema is final, and whose rows can be read any number of times. Memory does not grow with the
/// file: a pipe is kept in a nameless file in TMPDIR. The reader's errors name the file; those of a callback pass
/// through unchanged.
class Reader final : public Rows {
 public:
  /// Reads the whole file once, on all cores, to settle the schema and to find any malformed row.
  Reader(Input input, const CsvOptions& options, const Progress& progress, Division division = {});
  explicit Reader(const std::filesystem::path& path, const CsvOptions& options = {}, const Progress& progress = {},
                  Division division = {})
      : Reader(Input(path), options, progress, division) {}
  ~Reader() override;

  [[nodiscard]] const std::string& name() const override;
  [[nodiscard]] const CsvSchema& schema() const override;
  [[nodiscard]] std::string why_text(std::size_t column) const override;

  /// Parses on all cores, and calls `consume` on this thread in file order. The thread pool is free during the call.
  /// A column whose values can be read in two ways (01/02/2024, "1,234") is an error only if it is asked for, and then
  /// before the first batch.
  void read(const std::function<void(const Batch&)>& consume, const ReadRequest& request = {});

  void read_unordered(const Consumer& consume, const ReadRequest& request) override;
  [[nodiscard]] std::size_t slots() const override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace isobit::csv
