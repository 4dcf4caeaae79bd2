#include "command.hpp"
#include "conversion.hpp"
#include "file_arguments.hpp"
#include "isobit/table.hpp"

namespace isobit::cli {
namespace {

ExitCode run_unpack(const Invocation& invocation) {
  const std::string& input = invocation.value("IN");
  convert_file(input, invocation.value("OUT"), [&](const std::filesystem::path& path, const Progress& progress) {
    // Checking the file takes a small part of the time, so it shows as none.
    const Progress checking = [&](std::uint64_t /*done*/, std::uint64_t total) { progress(0, total); };
    Table::open(input_path(input), Device::cpu(), {.progress = checking}).save_csv(path, progress);
  });
  return ExitCode::success;
}

}  // namespace

Command unpack_command() {
  return {
      .name = "unpack",
      .summary = "Write a .ibt table as CSV",
      .options = {{Option::Kind::positional, "IN", "A .ibt file; - is standard input"},
                  {Option::Kind::positional, "OUT",
                   "The .csv or .tsv file to write, perhaps with .gz; - is standard output"}},
      .examples = {"isobit unpack flights.ibt flights.csv", "isobit unpack flights.ibt - | head"},
      .notes = "Every value and null comes back, and text is not guarded against spreadsheets' formulas.",
      .run = run_unpack,
  };
}

}  // namespace isobit::cli
