#include "backend/matrix_job.hpp"

#include <algorithm>

namespace isobit {

std::int64_t FactorJob::team_bytes() const {
  return args.rows * (args.rows + 1 + (status ? args.rows : 0)) * static_cast<std::int64_t>(item_size(dtype));
}

std::int64_t FactorJob::affordable_teams(std::int64_t wanted) const {
  constexpr std::int64_t scratch_bytes = std::int64_t{1} << 30;
  return std::max<std::int64_t>(std::min({wanted, args.items, scratch_bytes / team_bytes()}), 1);
}

}  // namespace isobit
