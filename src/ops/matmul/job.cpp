#include "ops/matmul/job.hpp"

#include <fmt/format.h>

#include "base/advice.hpp"
#include "core/deferred.hpp"
#include "core/map_job.hpp"
#include "runtime/gpu/launch_budget.hpp"

namespace isobit {
namespace {

double bytes_in(DType dtype) { return static_cast<double>(item_size(dtype)); }

double results_of(const matrix_words::IbMatrixArgs& args) {
  return as_double(args.items) * as_double(args.rows) * as_double(args.columns);
}

}  // namespace

double distinct_matrices(const matrix_words::IbMatrixArgs& args, const matrix_words::IbMatrices& matrices) {
  double count = 1;
  for (std::int64_t axis = 0; axis < args.rank; ++axis)
    count *= matrices.batch[axis] == 0 ? 1 : as_double(args.extent[axis]);
  return count;
}

double ProductJob::bytes() const {
  const double of_b = windows   ? as_double(element_count({windows->extents.begin(), windows->extents.end()}))
                      : listing ? as_double(listing->elements)
                                : distinct_matrices(args, args.b) * as_double(args.inner) * as_double(args.columns);
  return distinct_matrices(args, args.a) * as_double(args.rows) * as_double(args.inner) * bytes_in(a_type) +
         of_b * bytes_in(b_type) + results_of(args) * bytes_in(result_type);
}

Work ProductJob::work() const {
  const double results = results_of(args);
  const DType named = a_type == b_type ? a_type : dtype;
  Work work{fmt::format("{} {}", windows || listing ? "convolution" : "matmul", dtype_name(named)), bytes(),
            2 * results * as_double(args.inner), true};
  if (epilogue == nullptr) return work;
  const Work fused = MapJob{epilogue->pass, epilogue->outputs}.work();
  work.name += " + " + fused.name;
  // The product itself is not written.
  work.bytes += fused.bytes - results * bytes_in(result_type);
  work.operations += fused.operations;
  return work;
}

matrix_words::IbTensorRule ProductJob::rule() const {
  const int least = a_type == DType::f16 ? -14 : -126;
  if (accumulate == Accumulate::sm90) return {.steps = 16, .bits = 25, .lowest = -133, .least_exponent = least};
  return {.steps = 8, .bits = 24, .lowest = -132, .least_exponent = least};
}

void ProductJob::note_emulation(const std::string& device, Accumulate fast) const {
  static std::atomic<bool> was_given = false;
  advise_once(was_given, [&] {
    constexpr std::array<std::string_view, 3> names{"sm90", "sm80", "fma"};
    return fmt::format(
        "matmul: {} emulates the rule {} for {}; accumulate=\"{}\" is the fast one there, with other bits", device,
        names.at(static_cast<std::size_t>(accumulate)), dtype_name(a_type), names.at(static_cast<std::size_t>(fast)));
  });
}

double ProductJob::effort(bool has_fast_f64) const {
  return as_double(args.items) * as_double(args.rows) * as_double(args.columns) * as_double(args.inner) *
         gpu::LaunchBudget::weight(dtype, has_fast_f64);
}

}  // namespace isobit
