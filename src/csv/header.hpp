#pragma once

#include "csv/layout.hpp"
#include "csv/sample.hpp"

namespace isobit::csv {

/// NumPy writes a header as a comment: "# x y".
bool is_commented_header(const Sample& sample, const SampleRow& row);

/// Whether row `first` of the sample names the columns. Throws `IoError` if it may as well be data.
bool starts_with_header(const Sample& sample, std::size_t first, Notes& notes);

}  // namespace isobit::csv
