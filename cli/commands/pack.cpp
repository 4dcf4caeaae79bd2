#include "command.hpp"
#include "conversion.hpp"
#include "csv_options.hpp"
#include "file_arguments.hpp"
#include "isobit/table.hpp"

namespace isobit::cli {
namespace {

ExitCode run_pack(const Invocation& invocation) {
  const std::string& input = invocation.value("IN");
  const std::string& output = invocation.value("OUT");
  const CsvOptions options = chosen_csv_options(invocation);
  refuse_terminal(output, "a .ibt table");
  convert_file(input, output, [&](const std::filesystem::path& path, const Progress& progress) {
    pack(input, path, options, progress);
  });
  return ExitCode::success;
}

}  // namespace

Command pack_command() {
  return {
      .name = "pack",
      .summary = "Compress a CSV file into a table that queries read without unpacking",
      .options = with_csv_options({{Option::Kind::positional, "IN", "CSV or TSV, perhaps gzipped; - is standard input"},
                                   {Option::Kind::positional, "OUT", "The .ibt file to write; - is standard output"}}),
      .examples = {"isobit pack flights.csv flights.ibt", "isobit pack export.tsv.gz export.ibt --types zip=text"},
      .notes = "Memory does not grow with the file. OUT is replaced only once it is complete.",
      .run = run_pack,
  };
}

}  // namespace isobit::cli
