
#include <algorithm>
#include <bit>

#include "isobit/error.hpp"
#include "runtime/gpu/pipeline.hpp"
#include "table/dialect.hpp"
#include "table/gpu/visitor.hpp"

namespace isobit::gpu {

extern const EmbeddedFiles table_files;

namespace {

using std::int64_t;
using namespace table_dialect;

/// More copies of the totals are not worth fewer resident groups.
constexpr int64_t copied_bytes = 16 << 10;
/// Groups that publish more words than this each take many parts of the table.
constexpr int64_t cheaply_published_words = 2048;

/// Who gets the local memory: the totals first, since atomics on global memory cost more than its cached loads.
struct LocalPlan {
  int64_t slots = 0;
  int64_t copies = 1;
  /// For each column, the place of its decoding table, or -1.
  std::vector<int64_t> tables;
  int64_t table_words = 0;
  int64_t bytes = 0;
};

LocalPlan plan_local_memory(const TableScan& scan, int64_t room) {
  LocalPlan plan;
  const int64_t slot_bytes = 4 * scan.sum_words + 8 * scan.peaks;
  if (scan.slots > 0 && scan.slots * slot_bytes <= room) {
    // A power of two where it fits, so that few kernels serve many tables.
    const auto rounded = static_cast<int64_t>(std::bit_ceil(static_cast<std::uint64_t>(scan.slots)));
    plan.slots = rounded * slot_bytes <= room / 2 ? rounded : scan.slots;
    plan.bytes = plan.slots * slot_bytes;
  }
  for (const ColumnForm& form : scan.columns) {
    const int64_t words = int64_t{1} << form.longest_huffman;
    const bool fits = form.longest_huffman > 0 && plan.bytes + 4 * words <= room;
    plan.tables.push_back(fits ? plan.table_words : -1);
    plan.table_words += fits ? words : 0;
    plan.bytes += fits ? 4 * words : 0;
  }
  for (int64_t more = plan.slots * slot_bytes;
       more > 0 && plan.copies < 32 && 2 * more <= copied_bytes && plan.bytes + more <= room; more *= 2) {
    plan.copies *= 2;
    plan.bytes += more;
  }
  return plan;
}

std::string definitions(const TableScan& scan, const LocalPlan& local) {
  std::string text = fmt::format(
      "#define IB_COLUMN_COUNT {}\n#define IB_TABLE_WORDS {}\n#define IB_LOCAL_SLOTS {}\n#define IB_COPIES {}\n"
      "#define IB_SUM_WORDS {}\n#define IB_PEAKS {}\n#define IB_HASHED_WORDS {}\n#define IB_OUTPUT {}\n"
      "#define IB_COLUMNS(X)",
      scan.columns.size(), local.table_words, local.slots, local.copies, scan.sum_words, scan.peaks, scan.hashed_words,
      scan.output == TableScan::Output::passes ? "u8" : "u64");
  for (std::size_t c = 0; c < scan.columns.size(); ++c) text += fmt::format(" X({})", c);
  return text + "\n";
}

std::string column_forms(const TableScan& scan, const LocalPlan& local) {
  std::string text;
  for (std::size_t c = 0; c < scan.columns.size(); ++c) {
    const ColumnForm& form = scan.columns[c];
    text += fmt::format(
        "IB_FN IbForm ib_form{}(void) {{ const IbForm form = {{{}, {}, {:d}, {:d}, {:d}, {:d}, {:d}}}; return form; "
        "}}\n",
        c, form.longest_huffman, local.tables[c], form.huffman_looks_up(), form.has_packed, form.packed_looks_up,
        form.nullable, form.code_bits > 32);
  }
  return text;
}

std::size_t formula_work(const TableScan& scan) {
  const auto is_work = [](const FormulaStep& step) { return step.arity > 0; };
  return std::ranges::count_if(scan.filter.steps, is_work) + std::ranges::count_if(scan.formula.steps, is_work);
}

void include_operations(SourceBuilder& source, const Formula& formula) {
  for (const FormulaStep& step : formula.steps) source.include_type(step.instruction.dtype);
  for (const FormulaStep& step : formula.steps) {
    const std::string_view file = op_info(step.instruction.op).file;
    if (!file.empty()) source.include_for(file, step.instruction.dtype);
  }
}

/// How many rows a thread decodes at once. A long query gains little from more, and takes long to compile.
int rows_at_once(const TableScan& scan, const Tuning& tuning) {
  if (tuning.unroll > 0) return tuning.unroll;
  const std::size_t work = 2 * scan.columns.size() + formula_work(scan) + scan.tallies.size();
  return scan.hashed_words > 0 || work > 24 ? 1 : work > 12 ? 2 : scan.columns.size() > 1 ? 6 : 12;
}

double row_effort(const TableScan& scan) {
  const std::size_t updates =
      (scan.key.empty() ? 0 : scan.tallies.size()) + 2 * static_cast<std::size_t>(scan.hashed_words);
  return 64 * static_cast<double>(scan.columns.size() + formula_work(scan) + scan.tallies.size()) +
         LaunchBudget::atomic_update * static_cast<double>(updates);
}

}  // namespace
}  // namespace isobit::gpu

void isobit::TableScanJob::add(gpu::Pipeline& pipeline) const {
  using namespace gpu;
  const Traits& traits = pipeline.traits();
  if (!traits.has_int64_atomics && (scan.peaks > 0 || scan.hashed_words > 0)) {
    throw DeviceError(fmt::format("{} ({}) lacks cl_khr_int64_base_atomics, which this query needs; use another device",
                                  traits.info.name, traits.info.model));
  }
  const LocalPlan local = plan_local_memory(scan, pipeline.local_bytes());
  LaunchPlan plan;
  plan.depth = rows_at_once(scan, pipeline.tuning());
  plan.grid.group = pipeline.group_size(local.bytes > 24 << 10 ? 512 : 256);
  const int64_t parts = ceil_div(ceil_div(blocks.most_rows, IB_TILE_ROWS) * IB_STREAMS, plan.grid.group);
  const bool publishes_much = local.slots * (scan.sum_words + scan.peaks) > cheaply_published_words;
  plan.grid.x = std::min(blocks.count * parts, pipeline.groups_to_fill(publishes_much ? 8 : 64));
  plan.args = {.items = blocks.count,
               .steps = blocks.first,
               .lanes = blocks.numbered_from,
               .width = blocks.first_output_row,
               .tiles = parts,
               .count = scan.slots,
               .ddof = scan.keys_at()};

  const TableVisitor visitor = write_table_visitor(scan);
  const std::string before = definitions(scan, local) + visitor.lists;
  const std::string after = column_forms(scan, local) + visitor.function;
  const Preamble preamble{before + after, [&](SourceBuilder& source) {
                            include_operations(source, scan.filter);
                            include_operations(source, scan.formula);
                            source.append(before);
                            source.search(table_files);
                            source.include("table/kernels/layout.h");
                            source.include("table/kernels/values.h");
                            source.include("table/kernels/totals.h");
                            if (scan.hashed_words > 0) source.include("table/kernels/groups.h");
                            source.include("table/kernels/reader.h");
                            source.include("table/kernels/thread.h");
                            source.append(after);
                          }};
  std::vector<MemoryHandle> buffers;
  buffers.reserve(blocks.columns.size() + 2);
  for (const BufferPtr& column : blocks.columns) buffers.push_back(column->handle);
  buffers.push_back(blocks.state->handle);
  buffers.push_back((blocks.output ? blocks.output : blocks.state)->handle);
  const double effort = static_cast<double>(blocks.count * blocks.most_rows) * row_effort(scan);
  pipeline.add("table/kernels/scan.cl", plan, nullptr, preamble, buffers,
               pipeline.main_cost(effort, blocks.count * parts));
}
