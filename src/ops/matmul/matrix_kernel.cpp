#include "ops/matmul/matrix_kernel.hpp"

#include "base/dtype_traits.hpp"

namespace isobit::gpu {

MatrixKernel::MatrixKernel(Pipeline& pipeline, DType dtype, int group, std::int64_t resident)
    : pipeline_(pipeline), dtype_(dtype), group_(group) {
  macros_.reserve(1024);
  files_.reserve(10);
  // Unrolling is what puts arrays in registers. On a CPU it would only slow the compiler.
  define("IB_UNROLL_ORDER", pipeline.traits().info.is_gpu ? "IB_UNROLL" : "IB_NO_UNROLL");
  define("IB_RESIDENT", resident);
}

void MatrixKernel::define(std::string_view name, std::string_view value, std::string_view side) {
  macros_.append("#define ").append(name).append(side).append(1, ' ').append(value).append(1, '\n');
}

void MatrixKernel::add_words(Grid grid, std::vector<MemoryHandle> buffers, std::vector<std::int64_t> words,
                             const KernelCost& cost) const {
  const auto emit = [&](SourceBuilder& source) {
    source.append(macros_);
    for (const auto& [name, value] : generated_) source.define(name, value());
    source.include_type(dtype_);
    for (const DType dtype : types_) source.include_type(dtype);
    if (preamble_.emit) preamble_.emit(source);
    source.include("ops/matmul/kernels/arguments.h");
    source.include("ops/matmul/kernels/batch.h");
    for (const File& file : files_) {
      if (file.side.empty()) {
        source.include_for(file.path, file.dtype);
      } else {
        source.include_with(file.path, "IB_SIDE", file.side);
      }
    }
  };
  grid.group = group_;
  pipeline_.add_kernel(
      fmt::format("{} {} {} {}{}", files_.back().path, dialect_name(dtype_), group_, macros_, preamble_.key),
      std::cref(emit), grid, std::move(buffers), std::move(words), cost);
}

bool ask(const Device& device, const std::function<bool(const Pipeline&)>& holds) {
  struct Question {
    const std::function<bool(const Pipeline&)>& holds;
    bool& answer;

    [[nodiscard]] static Work work() { return {}; }
    static void run(const cpu::Context& /*context*/) {}
    void add(const Pipeline& pipeline) const { answer = holds(pipeline); }
  };
  bool answer = false;
  Backend& backend = device.backend();
  if (backend.fuses_epilogues()) backend.submit(JobOf(Question{holds, answer}));
  return answer;
}

KernelCost share_of_work(const Pipeline& pipeline, double share, double effort, std::int64_t tiles) {
  KernelCost cost = pipeline.main_cost(effort, tiles);
  cost.bytes *= share;
  cost.operations *= share;
  return cost;
}

}  // namespace isobit::gpu
