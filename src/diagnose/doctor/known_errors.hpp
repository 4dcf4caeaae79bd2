#pragma once

#include <span>
#include <string_view>

namespace isobit::doctor {

/// An error that users meet. Lists are separated by '|'.
struct KnownError {
  std::string_view codes;    ///< As CUDA or OpenCL numbers it; NVML's are "nvml N".
  std::string_view phrases;  ///< Of its messages and its constants, in lower case and without underscores.
  std::string_view meaning;
  unsigned parts;          ///< An error in any of these parts causes it,
  std::string_view rules;  ///< as do these findings.
  std::string_view otherwise;
};

/// The more specific first.
std::span<const KnownError> known_errors();

}  // namespace isobit::doctor
