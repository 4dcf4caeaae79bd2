#pragma once

#include <string_view>
#include <vector>

#include "expression/function.hpp"

namespace isobit::cli {

/// By its name or one of NumPy's other names for it. Null if there is none.
const Function* find_function(std::string_view name);

/// In alphabetical order, without the other names.
std::vector<std::string_view> function_names();

std::vector<Function> creation_table();
std::vector<Function> elementwise_table();
std::vector<Function> image_table();
std::vector<Function> integral_table();
std::vector<Function> linalg_table();
std::vector<Function> random_table();
std::vector<Function> rearranging_table();
std::vector<Function> reduction_table();
std::vector<Function> scan_scatter_table();
std::vector<Function> view_table();

}  // namespace isobit::cli
