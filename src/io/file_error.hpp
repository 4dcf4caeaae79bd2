#pragma once

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>

#include "isobit/error.hpp"
#include "isobit/print.hpp"

namespace isobit {

/// Throws an `IoError` with the reason that `errno` gives.
[[noreturn]] inline void throw_errno(std::string_view action) {
  const std::string reason = std::generic_category().message(errno);
  throw IoError(std::string(action) + ": " + reason);
}

/// Runs `work`, and puts `subject` before the message of any `IoError`, so that the code below need not carry names.
template <class Work>
auto naming_errors(std::string_view subject, const Work& work) {
  try {
    return work();
  } catch (const IoError& error) {
    throw IoError((subject.empty() ? "''" : printable(subject)) + ": " + error.what());
  }
}

}  // namespace isobit
