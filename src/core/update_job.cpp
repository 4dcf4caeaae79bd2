#include "core/update_job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "base/thread_pool.hpp"
#include "core/evaluate.hpp"
#include "core/fusion.hpp"
#include "isobit/error.hpp"
#include "runtime/cpu/block_evaluator.hpp"
#include "runtime/gpu/pipeline.hpp"
#include "runtime/gpu/program_source.hpp"

namespace isobit {
namespace {

struct UpdatedMember {
  std::int64_t count;
  std::vector<DenseData> lists;
};

/// A list is the arrays that have the same place in each member.
struct UpdateJob {
  /// Over all elements of the members, as if they lay in one vector.
  const Pass& pass;
  std::vector<DType> types{};
  /// The list of each of the pass's streams, and of each of its outputs.
  std::vector<std::size_t> read{};
  std::vector<std::size_t> written{};
  std::vector<UpdatedMember> members{};

  [[nodiscard]] Work work() const {
    Work work = pass_work("update", pass, pass.program.output_type(0), 0, 0);
    for (const std::size_t list : written)
      work.bytes += element_count(pass) * static_cast<double>(item_size(types[list]));
    return work;
  }

  void run(const cpu::Context& context) const {
    constexpr std::int64_t piece = 1 << 15;
    std::vector<std::pair<const UpdatedMember*, std::int64_t>> tasks;
    for (const UpdatedMember& member : members) {
      for (std::int64_t first = 0; first < member.count; first += piece) tasks.emplace_back(&member, first);
    }
    const auto worker = [&](TaskQueue& queue) {
      Pass own = pass;
      for (std::int64_t task = 0; next_task(queue, task);) {
        const auto [member, first] = tasks[task];
        run_piece(context, own, *member, first, std::min(first + piece, member->count));
      }
    };
    const int threads = pass.layout.output_count() > piece ? context.tuning.threads : 1;
    run_tasks(std::ssize(tasks), threads, std::cref(worker), Dealing::in_shares);
  }

  void run_piece(const cpu::Context& context, Pass& own, const UpdatedMember& member, std::int64_t first,
                 std::int64_t end) const {
    own.layout.extents[0] = member.count;
    for (std::size_t s = 0; s < read.size(); ++s) {
      own.buffers[s] = member.lists[read[s]].buffer;
      own.layout.streams[s].offset = member.lists[read[s]].offset;
    }
    const int run = cpu::BlockEvaluator::capacity(own.program);
    cpu::BlockEvaluator evaluator(own, own.layout, context.loops(cpu::map_loops), run);
    // A later output may still need the old values of an earlier one's place.
    alignas(64) std::array<std::array<std::byte, 8 * cpu::block_size>, max_program_outputs> room;
    std::array<void*, max_program_outputs> outputs{};
    std::ranges::transform(room, outputs.begin(), [](auto& block) -> void* { return block.data(); });
    for (std::int64_t at = first; at < end; at += run) {
      const int count = static_cast<int>(std::min<std::int64_t>(run, end - at));
      evaluator.run(at, count, std::span(outputs).first(written.size()));
      for (std::size_t k = 0; k < written.size(); ++k) {
        const auto& [buffer, offset] = member.lists[written[k]];
        const std::size_t size = item_size(types[written[k]]);
        std::memcpy(static_cast<std::byte*>(buffer->handle) + (offset + at) * size, outputs[k], count * size);
      }
    }
  }

  void emit(gpu::SourceBuilder& source, const gpu::Access& access, std::size_t most_members) const {
    // Inputs and outputs are the same memory.
    source.append("#undef IB_RESTRICT\n#define IB_RESTRICT\n");
    for (const DType dtype : types) source.include_type(dtype);
    gpu::emit_program(source, pass, access);
    gpu::emit_store(source, pass.program, access.vector);
    gpu::emit_tail(source, pass, access);
    const auto pointers = [](const std::vector<std::size_t>& lists) {
      std::string text;
      for (const std::size_t list : lists) text += fmt::format("IB_IN_LIST({}), ", list);
      return text;
    };
    std::string parameters;
    for (std::size_t k = 0; k < types.size(); ++k) {
      parameters += fmt::format("IB_GLOBAL {}* list{}, ", dialect_name(types[k]), k);
    }
    source.define("IB_LISTS", parameters);
    source.define("IB_LIST_COUNT", types.size());
    source.define("IB_MEMBERS", most_members);
    source.define("IB_READ", pointers(read));
    source.define("IB_WRITTEN", pointers(written));
    source.include("runtime/gpu/kernels/update.cl");
  }

  /// A launch takes one pointer for each list, and in its arguments a table of where the members lie from there.
  void add(gpu::Pipeline& pipeline) const {
    // OpenCL's handles are no addresses, so there only the members of one buffer share a launch.
    const bool has_addresses = pipeline.traits().info.kind == DeviceKind::cuda;
    const std::size_t widest = item_size(std::ranges::max(types, {}, item_size));
    Layout aligned = pass.layout;
    aligned.extents[0] = buffer_alignment;
    const gpu::Access access = gpu::choose_access(aligned, 0, buffer_alignment, static_cast<int>(widest));
    const int group = pipeline.group_size(256);
    const std::size_t head = gpu::pack_arguments({}, pass, access).size();
    const std::size_t member_words = 3 + types.size();
    const std::size_t most = std::bit_floor(((has_addresses ? 512 : 120) - head - types.size()) / member_words);
    std::string key = fmt::format("update {} {} {} {} ", group, fmt::join(read, ","), fmt::join(written, ","), most);
    for (const DType dtype : types) key += dialect_name(dtype);
    access.append_key(key);
    pass.program.append_key(key);

    for (auto member = members.begin(); member != members.end();) {
      std::vector<MemoryHandle> bases;
      for (const DenseData& list : member->lists) bases.push_back(list.buffer->handle);
      const auto is_in_reach = [&](const UpdatedMember& one) {
        return has_addresses ||
               std::ranges::equal(one.lists, bases, {}, [](const DenseData& list) { return list.buffer->handle; });
      };
      std::vector<std::int64_t> table;
      std::int64_t tiles = 0;
      double share = 0;
      for (; member != members.end() && table.size() < most * member_words && is_in_reach(*member); ++member) {
        const auto is_aligned = [&](const DenseData& list) { return list.offset % access.vector == 0; };
        table.insert(table.end(), {tiles, member->count, std::ranges::all_of(member->lists, is_aligned) ? 1 : 0});
        for (std::size_t k = 0; k < types.size(); ++k) {
          const auto& [buffer, offset] = member->lists[k];
          const auto bytes = std::bit_cast<std::int64_t>(buffer->handle) - std::bit_cast<std::int64_t>(bases[k]);
          table.push_back(bytes / static_cast<std::int64_t>(item_size(types[k])) + offset);
        }
        tiles += ceil_div(member->count, std::int64_t{group} * access.vector);
        share += static_cast<double>(member->count) / element_count(pass);
      }
      table.resize(most * member_words, std::numeric_limits<std::int64_t>::max());
      std::vector<std::int64_t> words = gpu::pack_arguments({.tiles = tiles}, pass, access);
      words.insert(words.end(), table.begin(), table.end());
      gpu::KernelCost cost = pipeline.main_cost(0, tiles);
      cost.bytes *= share;
      cost.operations *= share;
      pipeline.add_kernel(
          key, [&](gpu::SourceBuilder& source) { emit(source, access, most); },
          {.x = pipeline.looping_groups(tiles), .group = group}, std::move(bases), std::move(words), cost);
    }
  }
};

std::optional<UpdatedMember> located(const std::vector<Array>& arrays, std::span<const DType> types) {
  const auto fits = [&](const Array& array, DType dtype) {
    return array.dtype() == dtype && array.ndim() == 1 && array.size() == arrays[0].size();
  };
  if (!std::ranges::equal(arrays, types, fits)) {
    throw ValueError("update_each: each member needs vectors of one length, with the types of the first member's");
  }
  UpdatedMember member{arrays[0].size(), {}};
  for (const Array& array : arrays) {
    const Recipe load = recipe_of(*array.node());
    if (member.count > 0 && (load.op != Op::load || (member.count > 1 && load.strides[0] != 1))) return std::nullopt;
    member.lists.push_back({load.buffer, load.offset});
  }
  return member;
}

}  // namespace

bool update_in_place(const std::function<std::vector<Array>(std::span<const Array>)>& update,
                     std::span<const std::vector<Array>> members) {
  if (members.empty() || members[0].empty()) return true;
  const Device& device = members[0][0].device();
  const Shape shape{2};
  Pass pass;
  UpdateJob job{pass};
  // The function is called once, on stand-ins. Their buffers tell its streams apart.
  std::vector<BufferPtr> buffers;
  std::vector<Array> before;
  for (const Array& array : members[0]) {
    job.types.push_back(array.dtype());
    buffers.push_back(allocate_for(device, shape, array.dtype()));
    before.push_back(make_dense(device, array.dtype(), shape, buffers.back()));
  }
  const std::vector<Array> after = update(before);
  if (!std::ranges::equal(after, job.types, {}, &Array::dtype)) {
    throw ValueError("update_each: the function must give an array of the same type for each that it takes");
  }
  std::vector<Array> roots;
  for (std::size_t k = 0; k < after.size(); ++k) {
    if (after[k].node() == before[k].node()) continue;
    if (after[k].shape() != shape) return false;
    roots.push_back(after[k]);
    job.written.push_back(k);
  }
  if (roots.empty()) return true;
  if (before.size() > max_program_outputs || !fit_together(roots, 1)) return false;
  pass = fuse(roots, shape, Outputs::stored);
  for (std::size_t s = 0; s < pass.buffers.size(); ++s) {
    job.read.push_back(std::ranges::find(buffers, pass.buffers[s]) - buffers.begin());
    if (job.read.back() == buffers.size() || pass.layout.streams[s].strides[0] != 1) return false;
  }

  pass.layout.extents[0] = 0;
  for (const std::vector<Array>& arrays : members) {
    std::optional<UpdatedMember> member = located(arrays, job.types);
    if (!member) return false;
    pass.layout.extents[0] += member->count;
    if (member->count > 0) job.members.push_back(std::move(*member));
  }
  if (!job.members.empty()) device.backend().queue(job);
  return true;
}

}  // namespace isobit
