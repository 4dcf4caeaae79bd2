// Devices that we do not have, made by altering a real one.

#include <functional>

#include "devices/known_answers.hpp"
#include "gpu/gpu_backend.hpp"
#include "gpu/with_driver.hpp"
#include "support/checks.hpp"

namespace isobit::test {
namespace {

class AlteredDriver final : public gpu::Driver {
 public:
  explicit AlteredDriver(std::shared_ptr<gpu::Driver> real) : claimed(real->traits()), real_(std::move(real)) {}

  [[nodiscard]] const gpu::Traits& traits() const override { return claimed; }
  MemoryHandle allocate(std::size_t bytes) override { return real_->allocate(bytes); }
  void release(MemoryHandle memory, std::size_t bytes) noexcept override { real_->release(memory, bytes); }
  std::byte* await_staging(int slot, std::size_t bytes) override { return real_->await_staging(slot, bytes); }
  void write(int slot, MemoryHandle memory, std::size_t offset, std::size_t bytes) override {
    real_->write(slot, memory, offset, bytes);
  }
  void read(int slot, MemoryHandle memory, std::size_t offset, std::size_t bytes) override {
    real_->read(slot, memory, offset, bytes);
  }
  gpu::CompiledKernel compile(const std::string& source) override {
    std::string altered = source;
    if (!replaced.empty()) altered.replace(altered.find(replaced), replaced.size(), replacement);
    return real_->compile(altered);
  }
  gpu::KernelHandle load(const std::string& binary) override { return real_->load(binary); }
  void launch(gpu::KernelHandle kernel, gpu::Grid grid, std::span<const MemoryHandle> buffers,
              std::span<const std::int64_t> words) override {
    real_->launch(kernel, grid, buffers, words);
  }
  void finish() override { real_->finish(); }

  gpu::Traits claimed;
  std::string replaced;
  std::string replacement;

 private:
  std::shared_ptr<gpu::Driver> real_;
};

using OddDevice = WithDriver;

Device device_of(const std::shared_ptr<AlteredDriver>& driver) {
  return Device(gpu::make_backend(driver, {}, gpu::DiskCache("")));
}

TEST_F(OddDevice, LooseArithmeticFailsTheKnownAnswers) {
  const auto check_with = [&](const std::string& replaced, const std::string& replacement) {
    const auto driver = std::make_shared<AlteredDriver>(open_driver());
    driver->replaced = replaced;
    driver->replacement = replacement;
    check_known_answers(device_of(driver));
  };
  EXPECT_ERROR(check_with("{ return a / b; }", "{ return a * (1 / b); }"), DeviceError,
               "correctly rounded division in float32");
  EXPECT_ERROR(check_with("{ return a / b; }", "{ return a / b < 1e-38f ? 0 : a / b; }"), DeviceError,
               "a subnormal result");
}

TEST_F(OddDevice, VerifyCatchesABuildWithContraction) {
  const auto driver = std::make_shared<AlteredDriver>(open_driver());
  if (driver->claimed.info.software.find("Portable Computing Language") == std::string::npos) {
    GTEST_SKIP() << "needs PoCL, whose compiler takes Clang's pragmas";
  }
  // Like -ffp-contract=fast and --fmad=true, and unlike OpenCL's own pragma, this fuses across inlined functions.
  driver->replaced = "#pragma OPENCL FP_CONTRACT OFF";
  driver->replacement = "#pragma clang fp contract(fast)";
  const std::vector<CheckResult> checks = verify(device_of(driver), {.areas = {"fusion"}});
  ASSERT_EQ(checks.size(), 4U);
  for (const CheckResult& check : checks) {
    SCOPED_TRACE(check.name);
    EXPECT_FALSE(check.passed());
    ASSERT_TRUE(check.first_difference);
    EXPECT_NE(check.first_difference->a_bits, check.first_difference->b_bits);
  }
  for (const CheckResult& check : verify(Device::cpu(), {.areas = {"fusion"}})) EXPECT_TRUE(check.passed());
}

TEST_F(OddDevice, ACompilerErrorIsReportedAndIsNotFinal) {
  const auto driver = std::make_shared<AlteredDriver>(open_driver());
  driver->replaced = "return a + b;";
  driver->replacement = "return misspelt;";
  const Array result = from_host(std::vector<float>{1}, device_of(driver)) + 1;
  EXPECT_ERROR(eval(result), DeviceError, "misspelt");
  driver->replaced.clear();
  EXPECT_BITS(result, float, 2);
}

TEST_F(OddDevice, WithoutF64SumsOfF32StillWork) {
  const auto driver = std::make_shared<AlteredDriver>(open_driver());
  driver->claimed.info.has_f64 = false;
  const Device device = device_of(driver);
  EXPECT_NO_THROW(check_known_answers(device));
  EXPECT_BITS(mean(from_host(std::vector<float>{0x1p24, 1, 1}, device)), float, 5592406);
  EXPECT_ERROR(sum(ones({2}, DType::f64, device)), DeviceError, "has no float64");
}

TEST_F(OddDevice, ScatterNamesTheAtomicsThatItLacks) {
  const auto driver = std::make_shared<AlteredDriver>(open_driver());
  driver->claimed.has_int64_atomics = false;
  const Array x = ones({2}, DType::i32, device_of(driver));
  EXPECT_ERROR(scatter_add(x, x, 2), DeviceError, "lacks cl_khr_int64_base_atomics");
}

TEST_F(OddDevice, HalfTypesNeedNoF64) {
  const auto driver = std::make_shared<AlteredDriver>(open_driver());
  driver->claimed.info.has_f64 = false;
  const Array x = astype(from_host(std::vector<std::int64_t>{16, 1, 0}, device_of(driver)), DType::bf16);
  // 257 is a tie, which the small terms break.
  EXPECT_BITS(astype(sum(fma(x, x, 0x1p-60)), DType::f32), float, 258);
}

}  // namespace
}  // namespace isobit::test
