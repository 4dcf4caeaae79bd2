#pragma once

#include "isobit/io.hpp"

namespace isobit::csv {

/// Reports pass `pass`, from 0, as its part of `passes` equal ones. `whole` must outlive the result.
inline Progress progress_of_pass(const Progress& whole, std::uint64_t pass, std::uint64_t passes) {
  if (!whole) return {};
  return
      [&whole, pass, passes](std::uint64_t done, std::uint64_t total) { whole(pass * total + done, passes * total); };
}

}  // namespace isobit::csv
