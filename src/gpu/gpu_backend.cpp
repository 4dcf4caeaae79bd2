#include "gpu/gpu_backend.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "gpu/items.hpp"
#include "gpu/kernel_cache.hpp"
#include "gpu/launch_plan.hpp"
#include "gpu/program_source.hpp"
#include "gpu/scan.hpp"
#include "gpu/scatter.hpp"

namespace isobit::gpu {
namespace {

/// One kernel with its arguments, ready to be queued.
struct Launch {
  KernelHandle kernel;
  Grid grid;
  std::vector<MemoryHandle> buffers;
  std::vector<std::int64_t> words;
};

enum class Family : std::uint8_t { map, reduce, combine, redo, redo_combine };

std::string kernel_source(const Traits& traits, Family family, const LaunchPlan& plan, const Pass* pass,
                          const Accumulator* accumulator) {
  constexpr std::array files{"gpu/kernels/map.cl", "gpu/kernels/reduce.cl", "gpu/kernels/combine.cl",
                             "gpu/kernels/redo.cl", "gpu/kernels/redo_combine.cl"};
  SourceBuilder source(traits, plan.grid.group);
  plan.emit(source);
  if (pass != nullptr) {
    emit_program(source, *pass, plan.access);
  } else {
    emit_arguments(source, 0);
  }
  if (family == Family::map) {
    emit_store(source, pass->program, plan.access.vector);
  } else if (family == Family::reduce || family == Family::combine) {
    accumulator->emit(source);
    source.include("gpu/kernels/teamwork.h");
  } else {
    accumulator->emit(source);
    accumulator->emit_fixed_point(source);
  }
  source.include(files.at(static_cast<std::size_t>(family)));
  return source.text();
}

class GpuBackend final : public Backend {
 public:
  GpuBackend(std::shared_ptr<Driver> driver, Tuning tuning, DiskCache disk)
      : Backend(driver->traits().info, driver),
        driver_(std::move(driver)),
        tuning_(std::move(tuning)),
        planner_(driver_->traits(), tuning_),
        kernels_(*driver_, std::move(disk)),
        flag_(pool().allocate(sizeof serial_)) {
    upload(*flag_, sizeof serial_, [](std::span<std::byte> chunk) { std::ranges::fill(chunk, std::byte{0}); });
  }

  [[nodiscard]] DeviceCounters counters() const override {
    DeviceCounters counters = Backend::counters();
    counters.kernels_compiled = kernels_.compiled();
    counters.kernels_from_disk = kernels_.from_disk();
    counters.bytes_in_use -= flag_->capacity;
    return counters;
  }

  void upload(const Buffer& buffer, std::size_t bytes, const ChunkWriter& writer) override {
    const std::lock_guard lock(staging_mutex_);
    for (std::size_t at = 0; at < bytes; at += chunk_bytes) {
      const std::size_t size = std::min(chunk_bytes, bytes - at);
      upload_slot_ = (upload_slot_ + 1) % staging_slots;
      writer({driver_->await_staging(upload_slot_, chunk_bytes), size});
      driver_->write(upload_slot_, buffer.handle, at, size);
    }
  }

  void download(const Buffer& buffer, std::size_t offset, std::size_t bytes, const ChunkReader& reader) override {
    const std::lock_guard lock(staging_mutex_);
    const auto slot_of = [](std::size_t at) { return static_cast<int>(at / chunk_bytes % staging_slots); };
    const auto request = [&](std::size_t at) {
      if (at >= bytes) return;
      driver_->await_staging(slot_of(at), chunk_bytes);
      driver_->read(slot_of(at), buffer.handle, offset + at, std::min(chunk_bytes, bytes - at));
    };
    request(0);
    for (std::size_t at = 0; at < bytes; at += chunk_bytes) {
      request(at + chunk_bytes);
      reader({driver_->await_staging(slot_of(at), chunk_bytes), std::min(chunk_bytes, bytes - at)});
    }
  }

  void run(const ItemJob& job) override {
    const ItemLaunch items(job, driver_->traits(), tuning_);
    const Launch launch{kernels_.get(items.key(), [&] { return items.source(); }), items.grid(), items.buffers(),
                        items.words()};
    submit({&launch, 1});
  }

  void map(const Pass& pass, std::span<const BufferPtr> outputs) override {
    ++passes_;
    Launch launch = prepare(Family::map, planner_.map(pass), &pass, nullptr, {});
    for (const BufferPtr& output : outputs) launch.buffers.push_back(output->handle);
    submit({&launch, 1});
  }

  void reduce(const Pass& pass, const Reduction& reduction, const Buffer& output) override {
    ++passes_;
    const Accumulator accumulator(reduction, driver_->traits(), tuning_);
    const std::int64_t outputs = pass.layout.output_count();
    const std::int64_t serial = ++serial_;
    // Kernels ignore the buffers that their variant has no use for, so any valid one will do.
    MemoryHandle flag = flag_->handle;
    MemoryHandle counts = reduction.counts ? reduction.counts->handle : flag;
    std::vector<Launch> launches;
    const auto add = [&](Family family, LaunchPlan plan, std::initializer_list<MemoryHandle> buffers) {
      plan.args.count = pass.layout.reduced_count();
      plan.args.ddof = reduction.ddof;
      plan.args.serial = serial;
      const bool reads_pass = family == Family::reduce || family == Family::redo;
      launches.push_back(prepare(family, plan, reads_pass ? &pass : nullptr, &accumulator, buffers));
    };
    const auto scratch_for = [&](const LaunchPlan& plan, std::int64_t part_bytes) {
      return plan.splits() > 1 ? pool().allocate(outputs * plan.splits() * part_bytes) : nullptr;
    };

    const LaunchPlan first = planner_.reduce(pass, accumulator);
    const BufferPtr states = scratch_for(first, accumulator.state_bytes());
    add(Family::reduce, first, {states ? states->handle : output.handle, flag, counts});
    if (states)
      add(Family::combine, planner_.combine(outputs, first.splits()), {states->handle, output.handle, flag, counts});

    BufferPtr limbs;
    if (accumulator.is_exact()) {
      const LaunchPlan second = planner_.redo(pass, accumulator);
      limbs = scratch_for(second, accumulator.limb_bytes());
      add(Family::redo, second, {output.handle, flag, counts, limbs ? limbs->handle : flag});
      if (limbs) {
        add(Family::redo_combine, planner_.redo_combine(outputs, second.splits()),
            {limbs->handle, output.handle, flag, counts});
      }
    }
    submit(launches);
  }

  void scan(const Pass& pass, const Scan& scan, const Buffer& output) override {
    ++passes_;
    Pipeline pipeline(*driver_, kernels_, pool(), tuning_, ++serial_);
    add_scan(pipeline, pass, scan, *flag_, output);
    pipeline.submit(launch_mutex_);
  }

  bool scatter(const Pass& pass, const Scatter& scatter, const Buffer& output) override {
    ++passes_;
    Pipeline pipeline(*driver_, kernels_, pool(), tuning_, ++serial_);
    const BufferPtr fault = pool().allocate(sizeof(std::int64_t));
    add_scatter(pipeline, pass, scatter, *fault, output);
    pipeline.submit(launch_mutex_);
    if (scatter.edges) return true;
    std::int64_t mark = 0;
    download(*fault, 0, sizeof mark,
             [&](std::span<const std::byte> word) { std::memcpy(&mark, word.data(), sizeof mark); });
    return mark != pipeline.serial();
  }

  void finish() override { driver_->finish(); }

  [[nodiscard]] StreamQueue* stream_queue() override { return driver_->stream_queue(); }

 private:
  /// The kernel's buffers are those of the pass, if it reads one, and then `buffers`.
  Launch prepare(Family family, const LaunchPlan& plan, const Pass* pass, const Accumulator* accumulator,
                 std::initializer_list<MemoryHandle> buffers) {
    std::string key(1, static_cast<char>(family));
    key.reserve(128);
    plan.append_key(key);
    if (accumulator != nullptr) accumulator->append_key(key);
    if (pass != nullptr) pass->program.append_key(key);
    Launch launch{kernels_.get(key, [&] { return kernel_source(driver_->traits(), family, plan, pass, accumulator); }),
                  plan.grid,
                  {},
                  pass != nullptr ? pack_arguments(plan.args, *pass, plan.access) : plan.args.words()};
    launch.buffers.reserve(24);
    if (pass != nullptr) {
      for (const BufferPtr& input : pass->buffers) {
        if (input) launch.buffers.push_back(input->handle);
      }
    }
    launch.buffers.insert(launch.buffers.end(), buffers);
    return launch;
  }

  /// Reductions share the flag, so the launches of one must not mix with another's.
  void submit(std::span<const Launch> launches) {
    const std::lock_guard lock(launch_mutex_);
    for (const Launch& launch : launches) driver_->launch(launch.kernel, launch.grid, launch.buffers, launch.words);
  }

  std::shared_ptr<Driver> driver_;
  Tuning tuning_;
  Planner planner_;
  KernelCache kernels_;
  std::mutex launch_mutex_;
  std::mutex staging_mutex_;
  int upload_slot_ = 0;
  std::atomic<std::int64_t> serial_ = 0;
  /// The serial number of the last reduction that left an output unsure.
  BufferPtr flag_;
};

}  // namespace

std::shared_ptr<Backend> make_backend(std::shared_ptr<Driver> driver, Tuning tuning, DiskCache disk) {
  return std::make_shared<GpuBackend>(std::move(driver), std::move(tuning), std::move(disk));
}

}  // namespace isobit::gpu
