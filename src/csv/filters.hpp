#pragma once

#include <memory>
#include <string>

#include "csv/stored_bytes.hpp"

// Each reads from `source`, which must outlive it.

namespace isobit::csv {

/// Decompresses gzip, with any number of members.
std::unique_ptr<Stream> gunzip(Stream& source);

/// Converts to UTF-8 from an encoding that iconv knows.
std::unique_ptr<Stream> decoded(Stream& source, const std::string& encoding);

/// Leaves out the last `lines` lines that are not blank.
std::unique_ptr<Stream> without_footer(Stream& source, std::int64_t lines);

}  // namespace isobit::csv
