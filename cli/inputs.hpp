#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "isobit/csv.hpp"
#include "isobit/io.hpp"
#include "progress_line.hpp"

namespace isobit::cli {

/// An array on disk, written FILE or FILE:MEMBER. A CSV file's members are its columns.
struct InputLocation {
  std::string file;
  std::optional<std::string> member;
};

/// File and member names may both hold ':', so the file is the longest part before a ':' that exists.
InputLocation locate_input(const std::string& text);

/// Whether the name or the content is that of a .npy or .npz file.
bool is_numpy(const InputLocation& location);

/// Whether the input's shape can be had without reading its data, and the data read later.
bool is_npy_file(const InputLocation& location);

/// Whether the file is to be read as CSV or a .ibt table, rather than as .npy, .npz, PNG or JPEG.
bool is_csv(const InputLocation& location);

/// `csv_options` and `csv_dtype` apply to a CSV file alone.
Array load_input(const InputLocation& location, const Device& device, const Progress& progress,
                 const CsvOptions& csv_options, std::optional<DType> csv_dtype = {});

struct NamedInput {
  std::string name;
  InputLocation location;
  std::optional<DType> csv_dtype;
};

/// As `load_input` for each, but the members of one file are read together.
std::map<std::string, Array, std::less<>> load_inputs(const std::vector<NamedInput>& inputs, const Device& device,
                                                      ProgressLine& progress, const CsvOptions& csv_options);

}  // namespace isobit::cli
