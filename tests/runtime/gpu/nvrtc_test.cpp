// CUDA's compiler accepts every kind of kernel. No GPU is needed: nothing is launched.

#include "runtime/vendor/nvrtc.hpp"

#include <cstdlib>
#include <mutex>

#include "base/dtype_traits.hpp"
#include "core/update_job.hpp"
#include "isobit/layers.hpp"
#include "isobit/partial.hpp"
#include "ops/matmul/tensor_cores.hpp"
#include "runtime/gpu/gpu_backend.hpp"
#include "runtime/gpu/source_builder.hpp"
#include "support/checks.hpp"
#include "support/image_kernels.hpp"
#include "support/kernel_families.hpp"
#include "table/samples.hpp"

namespace isobit::test {
namespace {

class CompileOnlyDriver final : public gpu::Driver {
 public:
  /// Every byte reads as `memory`.
  CompileOnlyDriver(int architecture, std::byte memory) : nvrtc_(architecture, 13), memory_(memory) {
    traits_.info.compute_units = 132;
    traits_.info.memory_bytes = 1U << 30;
    traits_.info.is_gpu = true;
    traits_.prelude = "dialect/prelude_cuda.h";
    traits_.max_group = 1024;
    traits_.local_bytes = 48 << 10;
    traits_.fast_f64 = architecture == 90;
    traits_.has_device_fence = true;
    traits_.nvidia_architecture = architecture;
    traits_.large_local_bytes = architecture == 90 ? 227 << 10 : architecture >= 80 ? 99 << 10 : 0;
    traits_.has_warpgroups = nvrtc_.has_warpgroups();
  }

  [[nodiscard]] const gpu::Traits& traits() const override { return traits_; }
  MemoryHandle allocate(std::size_t) override { return this; }
  void release(MemoryHandle, std::size_t) noexcept override {}
  std::byte* await_staging(int, std::size_t bytes) override {
    staging_.resize(bytes);
    return staging_.data();
  }
  void write(int, MemoryHandle, std::size_t, std::size_t) override {}
  void read(int, MemoryHandle, std::size_t, std::size_t bytes) override {
    std::fill_n(staging_.begin(), bytes, memory_);
    // So that kernels for tensor cores pass their trial, and are compiled.
    if (!tried_type_) return;
    const Accumulate rule = is_half(*tried_type_) ? gpu::fast_rule(traits_) : Accumulate::fma;
    const Array answer = gpu::TensorCoreTrial(*tried_type_, rule).answer;
    if (bytes == byte_count(answer.shape(), answer.dtype())) answer.to_bytes({staging_.data(), bytes}, answer.dtype());
  }
  gpu::CompiledKernel compile(const std::string& source) override {
    // An operation compiles its kernels side by side.
    std::unique_lock lock(mutex_);
    tried_type_.reset();
    for (const DType dtype : {DType::f64, DType::f16, DType::bf16}) {
      const std::string operands = "#define IB_TYPE_a " + std::string(dialect_name(dtype));
      if (source.find("mma.") != std::string::npos && source.find(operands) != std::string::npos) tried_type_ = dtype;
    }
    sources.push_back(source);
    lock.unlock();
    gpu::CompiledKernel kernel{this, nvrtc_.compile(source)};
    EXPECT_THAT(kernel.binary, testing::HasSubstr("ib_main"));
    return kernel;
  }
  gpu::KernelHandle load(const std::string&) override { return nullptr; }
  void launch(gpu::KernelHandle, gpu::Grid, std::span<const MemoryHandle> buffers,
              std::span<const std::int64_t> words) override {
    EXPECT_LE(buffers.size_bytes() + words.size_bytes(), 1024U);
  }
  void finish() override {}

  std::vector<std::string> sources;

 private:
  std::mutex mutex_;
  vendor::Nvrtc nvrtc_;
  std::byte memory_;
  std::optional<DType> tried_type_;
  gpu::Traits traits_;
  std::vector<std::byte> staging_;
};

class Nvrtc : public testing::Test {
 protected:
  void SetUp() override {
    try {
      const vendor::Nvrtc probe(90, 13);
    } catch (const DeviceError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  /// In zeros, index checks find no fault.
  static Device compiler_for(int architecture, const Tuning& tuning = {}, std::byte memory = {}) {
    const auto driver = std::make_shared<CompileOnlyDriver>(architecture, memory);
    return Device(gpu::make_backend(driver, tuning, gpu::DiskCache("")));
  }
};

TEST_F(Nvrtc, CompilesEverySample) {
  const Device device = compiler_for(90);
  for (const registry::Sample& sample : registry::samples()) {
    EXPECT_NO_THROW(run_short_sample(sample, device)) << sample.call;
  }
  EXPECT_GT(device.counters().kernels_compiled, 100U);
}

TEST_F(Nvrtc, CompilesEveryKernelFamily) {
  for (const auto& [architecture, length] : {std::pair(90, 100000), {86, 8}}) {
    const Device device = compiler_for(architecture);
    const std::size_t results = run_kernel_families(device, length).size();
    EXPECT_GT(device.counters().kernels_compiled, results);
  }
}

TEST_F(Nvrtc, CompilesEveryOperationOnEveryType) {
  const Device device = compiler_for(90);
  for (const DType dtype : all_dtypes) {
    const std::vector<Operand> operands(3, eval(ones({3}, dtype, device)));
    Array total = zeros({3}, DType::f64, device);
    for (const auto& [name, arity] : elementwise_functions()) {
      try {
        total += call_elementwise(name, std::span(operands).first(arity));
      } catch (const ValueError&) {
        continue;  // Not defined on this type.
      }
    }
    const std::uint64_t before = device.counters().kernels_compiled;
    eval(total);
    EXPECT_GT(device.counters().kernels_compiled, before);
  }
}

TEST_F(Nvrtc, CompilesTheMatrixKernels) {
  const Device device = compiler_for(90);
  // Of its 20 results, three are statuses that share a kernel.
  EXPECT_EQ(run_matrix_kernels(device).size(), 20);
  EXPECT_GE(device.counters().kernels_compiled, 15);
}

TEST_F(Nvrtc, CompilesProductsForEachCardsTensorCores) {
  struct Case {
    int architecture;
    DType dtype;
    Accumulate rule;
    std::int64_t rows;
    std::string_view multiplier;
  };
  using enum Accumulate;
  for (const auto& [architecture, dtype, rule, rows, multiplier] : {Case{90, DType::f64, fma, 2048, "by_warps"},
                                                                    {90, DType::bf16, sm90, 2048, "by_warpgroups"},
                                                                    {90, DType::f16, sm90, 2048, "by_warpgroups"},
                                                                    {90, DType::bf16, sm90, 1, "by_warps"},
                                                                    {90, DType::f16, sm80, 2048, "by_rule"},
                                                                    {80, DType::bf16, sm80, 2048, "by_warps"},
                                                                    {86, DType::f16, sm80, 2048, "by_warps"},
                                                                    {89, DType::bf16, sm90, 2048, "by_rule"},
                                                                    {120, DType::bf16, sm90, 2048, "by_warps"},
                                                                    {75, DType::f16, fma, 2048, "by_threads"}}) {
    const auto driver = std::make_shared<CompileOnlyDriver>(architecture, std::byte{});
    const Device device(gpu::make_backend(driver, {}, gpu::DiskCache("")));
    const Array a = eval(ones({rows, 2048}, dtype, device));
    const Array b = eval(ones({2048, 2048}, dtype, device));
    // Through a fused program, and with the other operand transposed.
    eval(maximum(matmul(a, b, rule) + slice(b, {0}), 0));
    EXPECT_THAT(driver->sources.back(), testing::HasSubstr(multiplier)) << architecture;
    eval(matmul(a, transpose(b), rule));
    EXPECT_THAT(driver->sources.back(), testing::HasSubstr(multiplier)) << architecture;
  }
}

TEST_F(Nvrtc, CompilesAttentionAndGatheredWindows) {
  const auto driver = std::make_shared<CompileOnlyDriver>(90, std::byte{});
  const Device device(gpu::make_backend(driver, {}, gpu::DiskCache("")));
  const auto sources_with = [&](std::string_view text) {
    return std::ranges::count_if(driver->sources,
                                 [&](const std::string& source) { return source.find(text) != std::string::npos; });
  };
  for (const auto& [dtype, width] : {std::pair(DType::bf16, 64), {DType::f16, 128}, {DType::f32, 64}}) {
    const Array x = eval(ones({2, 4, 512, width}, dtype, device));
    const Attending how{.is_causal = true, .dropout = dtype == DType::f16 ? 0.1 : 0, .dropout_key = Key(1)};
    attention_gradients(x, x, x, x, attention(x, x, x, how), how);
  }
  EXPECT_EQ(sources_with("attend.cl"), 9);
  const Array x = eval(ones({8, 64, 28, 28}, DType::bf16, device));
  const Array y = eval(convolution(x, eval(ones({64, 64, 3, 3}, DType::bf16, device))));
  eval(convolution_weight_gradient(y, x, {3}));
  EXPECT_EQ(sources_with("#define IB_HAS_WINDOWS 1"), 2);
  for (const Array& pictures : {x, eval(astype(x, DType::f32))}) {
    const Array z = eval(convolution(pictures, eval(ones({64, 1, 3, 3}, pictures.dtype(), device)), {}, {}, 64));
    eval(convolution_weight_gradient(z, pictures, {3}, {}, 64));
  }
  EXPECT_GE(sources_with("#define IB_LISTED_b 1"), 4);
}

TEST_F(Nvrtc, CompilesRowsOfAWarpOfAGroupAndTooLongForRegisters) {
  const Device device = compiler_for(90);
  for (const std::int64_t length : {768, 4099, 50'000}) {
    const Array x = eval(ones({4096, length}, DType::bf16, device));
    softmax(x, 1);
    if (length < 50'000) normalize_over(x, 1, 1e-5, true, slice(x, {0}));
  }
  EXPECT_EQ(device.counters().passes, 8U);
}

TEST_F(Nvrtc, CompilesWhatSortsAndMovesLargeArrays) {
  const Device device = compiler_for(90);
  const Array x = eval(ones({3'000'001}, DType::f32, device));
  sort(x);
  argsort(astype(x, DType::f64));
  topk(x, 100);
  sort(reshape(slice(x, {Slice{.start = 1}}), {-1, 1000}));
  concatenate({x, x, x});
  EXPECT_GE(device.counters().kernels_compiled, 12U);
}

TEST_F(Nvrtc, CompilesAnUpdateOfManyMembers) {
  const Device device = compiler_for(90);
  const std::vector<std::vector<Array>> members{{eval(arange(9, DType::f32, device))}};
  EXPECT_TRUE(update_in_place([](std::span<const Array> old) { return std::vector{old[0] * 3}; }, members));
  EXPECT_EQ(device.counters().kernels_compiled, 2U);
}

TEST_F(Nvrtc, CompilesWhatOnlyACapturedGraphLaunches) {
  CompileOnlyDriver driver(90, {});
  gpu::SourceBuilder source(driver.traits(), 256);
  source.include("runtime/gpu/kernels/clear.cl");
  EXPECT_NO_THROW(driver.compile(source.text()));
}

TEST_F(Nvrtc, CompilesTheImageKernels) {
  const Device device = compiler_for(90);
  const std::size_t results = run_image_kernels(device).size();
  EXPECT_GT(device.counters().kernels_compiled, results);
}

TEST_F(Nvrtc, CompilesKernelsThatAreCutForAWatchdog) {
  const Device device = compiler_for(86, Tuning::parse("launch_budget=1"));
  const Array x = eval(ones({400, 400}, DType::f32, device));
  const std::vector results{sum(x), matmul(x, x), det(x)};
  EXPECT_GT(device.counters().kernels_compiled, results.size());
}

// The made-up states say that bits were lost, so the integer path is compiled too.
TEST_F(Nvrtc, CompilesThePartialResults) {
  for (const auto& [architecture, dtype] : {std::pair(90, DType::f32), {86, DType::f32}, {90, DType::i64}}) {
    const Device device = compiler_for(architecture, {}, std::byte{0x7f});
    EXPECT_EQ(partial_moments(ones({100000}, dtype, device)).count(), 100000);
    EXPECT_GE(device.counters().kernels_compiled, 2);
  }
}

TEST_F(Nvrtc, CompilesTheStatistics) {
  for (const auto& [architecture, dtype] : {std::pair(90, DType::f32), {86, DType::f32}, {90, DType::i64}}) {
    const Device device = compiler_for(architecture);
    const Array x = eval(ones({1000, 4}, dtype, device));
    const std::vector results{nanstd(x, 0), norm(x)};
    EXPECT_GT(device.counters().kernels_compiled, results.size());
  }
}

TEST_F(Nvrtc, CompilesJoinedStagesAndPeeledRows) {
  const Device device = compiler_for(90);
  for (const auto& [length, kernels] : {std::pair(30001, 1U), {5000001, 2U}}) {
    const Array x = eval(ones({length}, DType::f16, device) * astype(arange(length, DType::i64, device), DType::f16));
    const std::uint64_t before = device.counters().kernels_compiled;
    EXPECT_EQ(sum(x).dtype(), DType::f16);
    EXPECT_EQ(device.counters().kernels_compiled - before, kernels);
  }
}

TEST_F(Nvrtc, LargeGroupsShrinkToFitLocalMemory) {
  const Device device = compiler_for(90, Tuning::parse("group=1024,lanes=32,splits=2,join_stages=2"));
  EXPECT_EQ(var(ones({1000}, DType::f64, device)).size(), 1);
  EXPECT_EQ(device.counters().kernels_compiled, 4U);
}

TEST_F(Nvrtc, CompilesTableScans) {
  const Device device = compiler_for(90, {}, std::byte{0x7f});
  const Table table = Table::from_columns(sample_columns(3000), device);
  for (const std::string& sql : kernel_queries) {
    const std::uint64_t before = device.counters().kernels_compiled;
    // The words that this driver reads back are no valid result.
    EXPECT_ANY_THROW(static_cast<void>(table.query(sql)));
    EXPECT_EQ(device.counters().kernels_compiled, before + 1) << sql;
  }
}

TEST_F(Nvrtc, CompilesEveryDistribution) {
  const Device device = compiler_for(90);
  const Key key(1);
  Array total = integers(key, {8}, 0, 6, DType::i64, device) + integers(key, {8}, 0, 1L << 40, DType::i64, device);
  total += bernoulli(key, {8}, 0.5, device) + random_bits(key, {8}, DType::u32, device);
  for (const DType dtype : {DType::f32, DType::f64}) {
    total += uniform(key, {8}, dtype, {}, device) + normal(key, {8}, dtype, {}, device) +
             exponential(key, {8}, dtype, 1, device);
  }
  eval(total);
  EXPECT_EQ(device.counters().kernels_compiled, 1U);
}

TEST_F(Nvrtc, ArgumentsFitWithManyInputsOfEightAxes) {
  const Device device = compiler_for(90);
  Array total = zeros({}, DType::i32, device);
  for (int k = 0; k < 7; ++k)
    total = total + transpose(eval(ones(Shape(8, 3), DType::i32, device)),
                              {k, 7, (k + 1) % 7, (k + 3) % 7, (k + 5) % 7, (k + 2) % 7, (k + 4) % 7, (k + 6) % 7});
  EXPECT_EQ(mean(total, {0, 2, 4, 6}).size(), 81);
}

TEST_F(Nvrtc, ReportsWhatItCannotDo) {
  EXPECT_ERROR(vendor::Nvrtc(990, 13), DeviceError, "does not know sm_990");
  EXPECT_ERROR(vendor::Nvrtc(90, 13).compile("misspelt x;"), DeviceError, "misspelt");
}

}  // namespace
}  // namespace isobit::test
