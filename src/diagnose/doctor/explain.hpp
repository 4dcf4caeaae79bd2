#pragma once

#include <string>
#include <vector>

#include "diagnose/doctor/facts.hpp"
#include "isobit/doctor.hpp"

namespace isobit::doctor {

/// Those of `findings` that can cause the error in `text`, and one more that says what it means and what else can. All
/// of them if the error is unknown.
std::vector<Finding> explain(const std::string& text, const Facts& facts, std::vector<Finding> findings);

}  // namespace isobit::doctor
