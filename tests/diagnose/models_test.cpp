// What needs no files: occupancy, which code runs where, and screen layouts.

#include <gmock/gmock.h>

#include "diagnose/displays/layout.hpp"
#include "isobit/error.hpp"
#include "isobit/gpu_code.hpp"
#include "isobit/occupancy.hpp"

#if __has_include(<cuda_occupancy.h>)
#include <cuda_occupancy.h>
#endif

namespace isobit::diagnose {
namespace {

TEST(Occupancy, AgreesWithNvidiasCalculator) {
#if defined(__CUDA_OCC_MAJOR__) && __CUDA_OCC_MAJOR__ >= 12
  // Capability, threads and KiB of shared memory for each SM: what a driver would tell the calculator.
  const std::vector<std::array<int, 3>> cards{
      {50, 2048, 64},   {52, 2048, 96},   {53, 2048, 64},  {60, 2048, 64},   {61, 2048, 96},   {62, 2048, 64},
      {70, 2048, 96},   {72, 2048, 96},   {75, 1024, 64},  {80, 2048, 164},  {86, 1536, 100},  {87, 1536, 164},
      {88, 1536, 100},  {89, 1536, 100},  {90, 2048, 228}, {100, 2048, 228}, {101, 1536, 228}, {103, 2048, 228},
      {110, 1536, 228}, {120, 1536, 100}, {121, 1536, 100}};
  for (const auto& [capability, sm_threads, shared_kib] : cards) {
    cudaOccDeviceProp card;
    card.computeMajor = capability / 10;
    card.computeMinor = capability % 10;
    card.maxThreadsPerBlock = 1024;
    card.maxThreadsPerMultiprocessor = sm_threads;
    card.regsPerBlock = capability == 53 || capability == 62 ? 32768 : 65536;
    card.regsPerMultiprocessor = 65536;
    card.warpSize = 32;
    card.numSms = 10;
    card.sharedMemPerBlock = 48 * 1024;
    card.sharedMemPerMultiprocessor = shared_kib * 1024;
    card.reservedSharedMemPerBlock = capability >= 80 ? 1024 : 0;
    card.sharedMemPerBlockOptin = capability < 70 ? 48 * 1024 : shared_kib * 1024 - card.reservedSharedMemPerBlock;
    const cudaOccDeviceState state;
    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = 1024;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    kernel.maxDynamicSharedSizeBytes = card.sharedMemPerBlockOptin;
    for (kernel.numRegs = 3; kernel.numRegs <= 255; kernel.numRegs += 7) {
      for (const std::size_t shared : {0, 1, 3073, 6273, 20000, 49152, 49153, 101376, 116000, 232448, 232449}) {
        kernel.numBlockBarriers = kernel.numRegs % 5;
        const KernelNeeds needs{kernel.numRegs, shared, kernel.numBlockBarriers};
        SCOPED_TRACE(testing::Message() << capability << ' ' << needs.registers << ' ' << shared);
        for (int threads = 1; threads <= 1024; threads += 31) {
          cudaOccResult expected;
          ASSERT_EQ(cudaOccMaxActiveBlocksPerMultiprocessor(&expected, &card, &kernel, &state, threads, shared), 0);
          ASSERT_EQ(occupancy(capability, needs, threads).blocks_per_sm, expected.activeBlocksPerMultiprocessor)
              << threads;
        }
        int grid = 0;
        int best = 0;
        ASSERT_EQ(cudaOccMaxPotentialOccupancyBlockSize(&grid, &best, &card, &kernel, &state, shared), 0);
        ASSERT_EQ(best_occupancy(capability, needs).value_or(Occupancy()).threads, best);
      }
    }
  }
#else
  GTEST_SKIP() << "CUDA 13's cuda_occupancy.h is not installed";
#endif
}

GpuCode code_for(const std::vector<GpuTarget>& targets) {
  GpuCode code;
  code.modules.push_back({targets, 1});
  return code;
}

TEST(Fit, DependsOnTheDriver) {
  const GpuTarget cubin{.architecture = 80};
  const GpuTarget ptx{.kind = GpuTarget::Kind::ptx, .architecture = 80, .ptx_version = 87};
  const GpuCode both = code_for({cubin, ptx});
  EXPECT_EQ(fit_on_nvidia(both, {86, 12000}).native, 1);
  EXPECT_EQ(fit_on_nvidia(both, {90, 12070}).ptx_too_new, 1);
  EXPECT_EQ(fit_on_nvidia(both, {90, 12070}).least_driver_cuda, 12080);
  EXPECT_EQ(fit_on_nvidia(both, {90, 12080}).compiled_at_load, 1);
  EXPECT_EQ(fit_on_nvidia(both, {.capability = 90, .uses_ptx = false}).no_image, 1);
  EXPECT_EQ(fit_on_nvidia(both, {.capability = 80, .uses_cubins = false}).compiled_at_load, 1);
  EXPECT_EQ(fit_on_nvidia(both, {75}).no_image, 1);
  EXPECT_EQ(fit_on_amd(both, "gfx1030").modules, 0);

  const GpuCode packed = code_for({{.architecture = 80, .compression = GpuTarget::Compression::zstd}});
  EXPECT_EQ(fit_on_nvidia(packed, {80, 12030}).compression_too_new, 1);
  EXPECT_EQ(fit_on_nvidia(packed, {80, 12040}).native, 1);

  const GpuCode future = code_for({{.kind = GpuTarget::Kind::ptx, .architecture = 80, .ptx_version = 102}});
  EXPECT_EQ(fit_on_nvidia(future, {90, 13000}).ptx_too_new, 1);
  EXPECT_EQ(fit_on_nvidia(future, {90, 14020}).compiled_at_load, 1);
}

TEST(Fit, AmdFeaturesMustNotConflict) {
  const GpuCode code = code_for({{.kind = GpuTarget::Kind::amd_code, .amd_target = "gfx90a:xnack+"}});
  EXPECT_EQ(fit_on_amd(code, "gfx90a").native, 1);
  EXPECT_EQ(fit_on_amd(code, "gfx90a:sramecc+:xnack+").native, 1);
  EXPECT_EQ(fit_on_amd(code, "gfx90a:sramecc+:xnack-").no_image, 1);
  EXPECT_EQ(fit_on_amd(code, "gfx908").no_image, 1);
}

/// Outputs A, B and C, the first of which are shown by `crtcs`. Mode 1 is 800x600 and mode 2 is 1024x768.
Screen screen_of(const std::vector<Crtc>& crtcs) {
  Screen screen;
  screen.most = {8192, 8192};
  screen.modes = {{1, {"small", cvt_timing(800, 600, 60, false)}}, {2, {"large", cvt_timing(1024, 768, 60, false)}}};
  for (XId id = 1; id <= 3; ++id) {
    const bool is_on = id <= crtcs.size();
    screen.outputs.push_back(
        {id, {static_cast<char>('@' + id)}, vendor::randr_connected, is_on ? id : 0, {1, 2}, {1, 2}});
    if (!is_on) continue;
    screen.layout.crtcs[id] = crtcs[id - 1];
    screen.layout.crtcs[id].outputs = {id};
  }
  return screen;
}

TEST(Layout, KeepsRotationScalingAndNeighbours) {
  const Screen screen = screen_of({{1, 0, 0, 1200, 1600, vendor::randr_turned_left}, {1, 0, 1600, 800, 600}});
  const Layout layout = plan_change(screen, {"A", true, DisplayMode{1024, 768}}).layout;
  EXPECT_EQ(layout.crtcs.at(1), (Crtc{2, 0, 0, 1536, 2048, vendor::randr_turned_left, {1}}));
  EXPECT_EQ(layout.crtcs.at(2).y, 2048);
  EXPECT_EQ(layout.size, (ScreenSize{1536, 2648}));
}

TEST(Layout, AMirrorHoldsItsPlace) {
  const Screen screen = screen_of({{1, 0, 0, 800, 600}, {1, 0, 0, 800, 600}, {1, 800, 0, 800, 600}});
  EXPECT_EQ(plan_change(screen, {"A", false}).layout.crtcs.at(3).x, 800);
}

TEST(Layout, AnUnpluggedOutputIsNoSubstitute) {
  Screen screen = screen_of({{1, 0, 0, 800, 600}, {1, 800, 0, 800, 600}});
  screen.outputs[1].connection = vendor::randr_disconnected;
  EXPECT_THROW(plan_change(screen, {"A", false}), ValueError);
  EXPECT_THAT(plan_change(screen, {"B", false}).steps, testing::Contains("turn off B"));
  EXPECT_THAT([&] { plan_change(screen, {"C"}); },
              testing::ThrowsMessage<ValueError>(testing::HasSubstr("cannot drive")));
}

}  // namespace
}  // namespace isobit::diagnose
