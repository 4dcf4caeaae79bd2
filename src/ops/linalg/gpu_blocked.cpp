// Matrices are copied to a workspace, where they lie by columns and have their right-hand sides as further columns. A
// group factors a narrow panel. The panel's rows of the later columns then go through its triangle, and all that lies
// under those is updated by a product. Back substitution is triangles and updates too. This only delays the steps that
// an element takes in ops/linalg/kernels/eliminate.h and substitute.h, and keeps their order.

#include "ops/linalg/gpu.hpp"

#include <algorithm>
#include <bit>

#include "base/dtype_traits.hpp"
#include "ops/matmul/gpu.hpp"

namespace isobit::gpu {
namespace {

using matrix_words::IbPanelArgs;
using matrix_words::IbPassageArgs;
using matrix_words::IbPiece;
using matrix_words::IbProductArgs;
using matrix_words::IbTriangleArgs;
using matrix_words::IbWorkspace;
using std::int64_t;

constexpr int64_t block = IB_BLOCK;
/// Room for the structs of kernels/blocked.h.
constexpr int64_t findings_bytes = 32;
constexpr int64_t moves_bytes = 8 * block;
/// Updates of more than a cache holds are put off until they have this many steps.
constexpr int64_t gathered_steps = 128;
constexpr int64_t cached_bytes = 16 << 20;
/// The threads of each group that shares a panel.
constexpr int spread_group = 128;

int64_t power_of_two_from(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<std::uint64_t>(count)));
}

struct Range {
  int64_t first;
  int64_t end;

  [[nodiscard]] int64_t size() const { return end - first; }
};

struct PanelShape {
  int group;
  /// In each thread's registers; 0 if the panel stays in memory.
  int64_t rows;
  int64_t width;
};

class BlockedFactorisation {
 public:
  /// `largest` is the workspace of the largest part.
  BlockedFactorisation(Pipeline& pipeline, const FactorJob& job, const IbWorkspace& largest)
      : pipeline_(pipeline),
        job_(job),
        n_(largest.order),
        bytes_(static_cast<int64_t>(item_size(job.dtype))),
        // On a CPU a group's threads take turns, so sharing gains nothing, and barriers compile slowly.
        shares_(pipeline.traits().info.is_gpu),
        group_(std::min(pipeline.group_size(shares_ ? 128 : 1), 128)),
        // Groups learn through a counter when none has the diagonal block still to read.
        spreads_(is_symmetric() && pipeline.traits().has_device_fence && n_ > spread_group &&
                 largest.items <= pipeline.traits().info.compute_units / 4 + 1 &&
                 pipeline.group_size(spread_group) == spread_group),
        work_(pipeline.scratch(largest.items * largest.columns * largest.pitch * bytes_)),
        findings_(pipeline.scratch(largest.items * findings_bytes)),
        moves_(pipeline.scratch(largest.items * moves_bytes)),
        norms_(job.status ? pipeline.scratch(largest.items * n_ * bytes_) : work_) {}

  /// Adds all the work for some items and some columns of their results. That is `share` of the job.
  void add_part(const IbWorkspace& space, const IbPiece& piece, double share) {
    space_ = space;
    share_ = share;
    const IbPassageArgs passage{space, job_.args, piece, static_cast<int64_t>(job_.goal)};
    const IbPanelArgs probes{space, n_ + space.sides, space.columns - n_ - space.sides};
    add_copy("ops/linalg/kernels/blocked_load.cl", "load", space.columns,
             {job_.a->handle, handle_or_out(job_, job_.b), work_, findings_}, passage);
    if (probes.count > 0) {
      add_by_columns("ops/linalg/kernels/blocked_norms.cl", "norms", {work_, norms_}, {space, 0, n_});
      add_by_columns("ops/linalg/kernels/blocked_probes.cl", "probes", {work_, norms_, findings_}, probes);
    }
    eliminate();
    substitute_backwards({n_, space.columns});
    if (probes.count > 0) add_by_columns("ops/linalg/kernels/blocked_norms.cl", "norms", {work_, norms_}, probes);
    if (job_.args.columns > 0) {
      add_copy("ops/linalg/kernels/blocked_store.cl", "store", piece.end_column - piece.first_column,
               {work_, findings_, job_.out->handle}, passage);
    }
    if (job_.args.columns == 0 || job_.status || job_.sign) add_delivery(passage);
  }

 private:
  [[nodiscard]] bool is_symmetric() const { return job_.goal == FactorGoal::cholesky; }

  [[nodiscard]] bool gathers_steps(int64_t rows, int64_t columns) const {
    const int64_t limit = std::min(cached_bytes, factor_scratch_bytes(pipeline_.tuning()));
    return std::min(rows, columns) > gathered_steps &&
           space_.items * rows * columns * bytes_ > limit / (spreads_ ? 2 : 1);
  }

  void eliminate() {
    for (int64_t top = 0; top < n_;) {
      const bool gathers = gathers_steps(n_ - top, space_.columns - top);
      const Range pivots{top, std::min(top + (gathers ? gathered_steps : panel_shape(n_ - top).width), n_)};
      const Range later{pivots.end, space_.columns};
      eliminate_in(pivots, gathers ? pivots.end : space_.columns);
      if (gathers) {
        substitute_forwards(pivots, {spreads_ ? n_ : later.first, later.end});
        update({pivots.end, n_}, later, pivots, 1);
      }
      top = pivots.end;
    }
  }

  /// Columns from `end` on get the exchanges alone. Those before the pivots are of no more use below them.
  void eliminate_in(Range pivots, int64_t end) {
    for (int64_t top = pivots.first; top < pivots.end;) {
      const PanelShape shape = panel_shape(n_ - top);
      const Range panel{top, std::min(top + shape.width, pivots.end)};
      if (spreads_) {
        add_shared_panel(panel);
        substitute(panel, {n_, std::max(end, n_)}, 1);
      } else {
        add_panel(shape, panel);
        add_triangle({.space = space_,
                      .start = top,
                      .count = panel.size(),
                      .direction = 1,
                      .divides = int{is_symmetric()},
                      .exchanges = int{!is_symmetric()},
                      .first = is_symmetric() ? top : pivots.first,
                      .skipped = panel.size(),
                      .first_solved = panel.end,
                      .end_solved = end,
                      .end = is_symmetric() ? end : space_.columns});
      }
      update({panel.end, n_}, {panel.end, end}, panel, 1);
      top = panel.end;
    }
  }

  void substitute_forwards(Range rows, Range columns) {
    for (int64_t top = rows.first; top < rows.end; top += block) {
      const Range known{top, std::min(top + block, rows.end)};
      substitute(known, columns, 1);
      update({known.end, rows.end}, columns, known, 1);
    }
  }

  void substitute_backwards(Range columns) {
    for (int64_t bottom = n_; bottom > 0;) {
      const int64_t steps = gathers_steps(bottom, columns.size()) ? gathered_steps : block;
      const Range rows{(bottom - 1) / steps * steps, bottom};
      while (bottom > rows.first) {
        const Range known{(bottom - 1) / block * block, bottom};
        substitute(known, columns, -1);
        update({rows.first, known.first}, columns, known, -1);
        bottom = known.first;
      }
      update({0, rows.first}, columns, rows, -1);
    }
  }

  void substitute(Range rows, Range columns, int64_t direction) {
    add_triangle({.space = space_,
                  .start = direction > 0 ? rows.first : rows.end - 1,
                  .count = rows.size(),
                  .direction = direction,
                  .divides = int{is_symmetric() || direction < 0},
                  .exchanges = 0,
                  .first = columns.first,
                  .skipped = 0,
                  .first_solved = columns.first,
                  .end_solved = columns.end,
                  .end = columns.end});
  }

  /// A product's totals lie by rows, so it is given everything transposed.
  void update(Range rows, Range columns, Range steps, int64_t direction) {
    if (rows.size() == 0 || columns.size() == 0) return;
    const int64_t pitch = space_.pitch;
    const int64_t item = space_.columns * pitch;
    // With the padding, columns are whole vectors.
    if (rows.end == n_) rows.end = pitch;
    const int64_t start = direction > 0 ? steps.first : steps.end - 1;
    IbProductArgs product{};
    product.args = {.items = space_.items,
                    .rows = columns.size(),
                    .inner = steps.size(),
                    .columns = rows.size(),
                    .rank = 1,
                    .extent = {space_.items},
                    .a = {columns.first * pitch + start, pitch, direction, {item}},
                    .b = {start * pitch + rows.first, direction * pitch, 1, {item}}};
    product.offset = columns.first * pitch + rows.first;
    product.row = pitch;
    product.item = item;
    if (spreads_ && rows.first == columns.first) product.triangular_rows = n_ - columns.first;
    add_update(pipeline_, job_.dtype, work_, product);
  }

  /// The widest panel that half of a multiprocessor's registers hold.
  [[nodiscard]] PanelShape panel_shape(int64_t height) const {
    if (spreads_) return {spread_group, 1, block};
    const int group =
        pipeline_.group_size(shares_ ? static_cast<int>(std::min<int64_t>(power_of_two_from(n_), 512)) : 1);
    const int64_t rows = power_of_two_from(ceil_div(height, group));
    const int64_t width = std::min(std::min((128 << 10) / group, 512) / bytes_ / rows, block);
    if (width >= 4 && rows <= 16) return {group, rows, width};
    return {pipeline_.group_size(shares_ ? 1024 : 1), 0, 8};
  }

  [[nodiscard]] FactorKernel kernel_of(std::string_view file, int group, int64_t resident) const {
    FactorKernel kernel(pipeline_, job_.dtype, group, resident);
    kernel.include("ops/linalg/kernels/diagonal.h");
    kernel.include("ops/linalg/kernels/blocked.h");
    kernel.include(file);
    return kernel;
  }

  /// For a kernel that moves `elements` of each item, and takes `steps` multiply-adds for each of those.
  [[nodiscard]] KernelCost cost_of(std::string_view step, int64_t elements, int64_t steps, int64_t groups) const {
    const double count = as_double(space_.items) * as_double(elements);
    const double each = as_double(steps) * pipeline_.budget().weight(job_.dtype) + LaunchBudget::stray_access;
    return {step, count * as_double(bytes_), 2 * count * as_double(steps), count * each, groups};
  }

  void add_panel(const PanelShape& shape, Range panel) {
    const int64_t registers = shape.rows * shape.width * bytes_ / 4 + 48;
    FactorKernel kernel = kernel_of("ops/linalg/kernels/pivot_board.h", shape.group,
                                    std::clamp<int64_t>(65536 / (registers * shape.group), 1, 16));
    // The product of the pivots costs too little to be worth another kernel without it.
    kernel.define("IB_GOAL", static_cast<int>(is_symmetric() ? FactorGoal::cholesky : FactorGoal::det));
    kernel.define("IB_ROWS", shape.rows);
    kernel.define("IB_WIDTH", shape.width);
    kernel.include(shape.rows > 0 ? "ops/linalg/kernels/blocked_panel.cl" : "ops/linalg/kernels/blocked_tall_panel.cl");
    kernel.add(space_.items, {work_, moves_, findings_}, IbPanelArgs{space_, panel.first, panel.size()},
               panel_cost(panel, shape.rows > 0 ? 2 : 8, space_.items));
  }

  void add_shared_panel(Range panel) {
    const int64_t groups =
        space_.items * std::max<int64_t>(ceil_div(n_ - panel.first - block, spread_group - block), 1);
    kernel_of("ops/linalg/kernels/blocked_shared_panel.cl", spread_group, 1)
        .add(groups, {work_, findings_}, IbPanelArgs{space_, panel.first, panel.size()}, panel_cost(panel, 3, groups));
  }

  [[nodiscard]] KernelCost panel_cost(Range panel, int64_t passes, int64_t groups) const {
    const double effort = cost_of({}, (n_ - panel.first) * panel.size() * passes, 16, 0).effort;
    return share_of_work(pipeline_, share_ * as_double(panel.size()) / as_double(n_), effort, groups);
  }

  void add_triangle(const IbTriangleArgs& args) {
    const int64_t columns = args.end - args.first - args.skipped;
    if (columns == 0) return;
    const int64_t groups = space_.items * ceil_div(columns, block);
    kernel_of("ops/linalg/kernels/blocked_triangle.cl", group_, 4)
        .add(groups, {work_, moves_}, args,
             cost_of("triangle", args.count * (2 * columns + args.count / 2), args.count / 4, groups));
  }

  void add_copy(std::string_view file, std::string_view step, int64_t columns, std::vector<MemoryHandle> buffers,
                const IbPassageArgs& args) {
    const int64_t groups = space_.items * ceil_div(n_, block) * ceil_div(columns, block);
    kernel_of(file, group_, 8).add(groups, std::move(buffers), args, cost_of(step, 2 * n_ * columns, 0, groups));
  }

  void add_by_columns(std::string_view file, std::string_view step, std::vector<MemoryHandle> buffers,
                      const IbPanelArgs& args) {
    // Small groups spread one matrix over more multiprocessors.
    const int group = std::min(group_, 32);
    const int64_t groups = ceil_div(space_.items * args.count, group);
    kernel_of(file, group, 1).add(groups, std::move(buffers), args, cost_of(step, n_ * args.count, 1, groups));
  }

  void add_delivery(const IbPassageArgs& args) {
    FactorKernel kernel(pipeline_, job_.dtype, group_, 1);
    kernel.include_delivery(job_, true);
    kernel.include("ops/linalg/kernels/blocked.h");
    kernel.include("ops/linalg/kernels/blocked_deliver.cl");
    const int64_t groups = ceil_div(space_.items, group_);
    kernel.add(groups,
               {findings_, norms_, job_.out->handle, handle_or_out(job_, job_.sign), handle_or_out(job_, job_.status)},
               args, cost_of("results", 4 + space_.columns - n_ - space_.sides, 1, groups));
  }

  Pipeline& pipeline_;
  const FactorJob& job_;
  int64_t n_;
  int64_t bytes_;
  bool shares_;
  int group_;
  /// Whether many groups share each panel, which needs no pivots. They also write its transpose.
  bool spreads_;
  MemoryHandle work_;
  MemoryHandle findings_;
  MemoryHandle moves_;
  MemoryHandle norms_;
  /// Of the part that is being added.
  IbWorkspace space_{};
  double share_ = 1;
};

}  // namespace

int64_t workspace_bytes(const Pipeline& pipeline) {
  const auto spare = static_cast<int64_t>(pipeline.traits().info.memory_bytes / 16);
  return std::min(factor_scratch_bytes(pipeline.tuning()), spare);
}

void add_blocked_factorisation(Pipeline& pipeline, const FactorJob& job) {
  const int64_t n = job.args.rows;
  const auto bytes = static_cast<int64_t>(item_size(job.dtype));
  // Columns start at whole sectors of memory.
  const int64_t pitch = ceil_div(n * bytes, 32) * 32 / bytes;
  const int64_t room = workspace_bytes(pipeline) / (pitch * bytes);
  const int64_t probes = job.status ? n : 0;
  const bool solves = job.goal != FactorGoal::cholesky;
  // Each range of columns factors the matrices anew, so it is at least as wide as they are.
  const int64_t widest = std::min(job.args.columns, std::max(room - n - probes, n));
  const int64_t ranges = widest > 0 ? ceil_div(job.args.columns, widest) : 1;
  const int64_t columns = n + (solves ? widest : 0) + probes;
  const int64_t items = std::clamp<int64_t>(room / columns, 1, job.args.items);

  BlockedFactorisation factorisation(pipeline, job, {0, items, n, 0, columns, pitch});
  for (int64_t first = 0; first < job.args.items; first += items) {
    const int64_t count = std::min(items, job.args.items - first);
    for (int64_t range = 0; range < ranges; ++range) {
      const IbPiece piece{range * widest, std::min((range + 1) * widest, job.args.columns)};
      const int64_t sides = solves ? piece.end_column - piece.first_column : 0;
      factorisation.add_part({first, count, n, sides, n + sides + (range == 0 ? probes : 0), pitch}, piece,
                             as_double(count) / as_double(job.args.items * ranges));
    }
  }
}

}  // namespace isobit::gpu
