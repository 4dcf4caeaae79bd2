#include "table/scan_job.hpp"

namespace isobit {

Work TableScanJob::work() const {
  using enum TableScan::Output;
  const double rows = as_double(blocks.count) * blocks.mean_rows;
  const double written =
      scan.output == groups ? as_double(scan.state_words()) * 8 : rows * (scan.output == passes ? 1 : 8);
  const std::size_t steps = scan.columns.size() + scan.filter.steps.size() + scan.formula.steps.size() +
                            scan.key.size() + scan.tallies.size();
  return {scan.output == groups   ? "aggregate table"
          : scan.output == passes ? "filter table"
                                  : "decode column",
          as_double(blocks.count) * blocks.mean_bytes + written, rows * static_cast<double>(steps)};
}

}  // namespace isobit
