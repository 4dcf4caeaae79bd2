#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "diagnose/doctor/facts.hpp"

// Facts as JSON. A reader ignores fields that it does not know, and takes a missing one as not checked, so the version
// changes only if the meaning of a field has to.

namespace isobit::doctor {

inline constexpr const char* snapshot_file_name = "isobit-snapshot.json";

/// `filter` sees every string that a user could have had a part in naming.
std::string encode_snapshot(const Facts& facts, const std::function<std::string(const std::string&)>& filter);
/// Throws `IoError`, which names the field at fault.
Facts decode_snapshot(std::string_view text);

/// On one line.
std::string encode_answer(const DriverAnswer& answer);
DriverAnswer decode_answer(std::string_view text);

}  // namespace isobit::doctor
