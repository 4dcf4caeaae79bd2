// A GPU that others use too: they capture graphs, and hold memory.

#include <bit>

#include "faults/cuda/on_fake_cuda.hpp"
#include "runtime/devices/open.hpp"

namespace isobit::test {
namespace {

using CrowdedCuda = OnFakeCuda;

constexpr CudaStream their_stream = 2;
constexpr const char* refusal = "cuda:0: a CUDA graph is being captured, and Isobit's work cannot be part of one";

TEST_F(CrowdedCuda, WorkOnACapturedStreamIsRefusedAndLeavesNoTrace) {
  const Device device = open_tuned("cuda:0", {});
  const Array x = from_host(std::vector{1, 2}, device);
  const MemoryView view = lend(x);
  const StreamScope scope(device, their_stream);
  // A warm-up leaves the queue on that stream.
  EXPECT_BITS(borrow(view, their_stream), int, 1, 2);

  fake.captured = std::bit_cast<void*>(their_stream);
  EXPECT_ERROR(borrow(view, their_stream), DeviceError, refusal);
  EXPECT_ERROR(lend(x, their_stream), DeviceError, refusal);
  EXPECT_ERROR(sum(x), DeviceError, refusal);
  EXPECT_ERROR(from_host(std::vector(999, 3), device), DeviceError, refusal);
  EXPECT_ERROR(x.to_vector<int>(), DeviceError, refusal);
  EXPECT_ERROR(Event(device), DeviceError, refusal);
  EXPECT_ERROR(device.finish(), DeviceError, refusal);
  fake.captured = nullptr;
  EXPECT_BITS(x, int, 1, 2);
}

TEST_F(CrowdedCuda, AGuestThatServesCapturesLaunchesIntoThem) {
  struct Memory final : GuestMemory {
    void* allocate(const Shape& /*shape*/, DType /*dtype*/) override { return room.data(); }
    void release(void* /*data*/) noexcept override {}
    [[nodiscard]] bool serves_captures() const override { return serves; }
    // The fake runs none of our kernels.
    alignas(256) std::array<std::byte, 256> room{};
    bool serves = false;
  } memory;
  const Device device = open_tuned("cuda:0", {});
  const auto total = [&] { return eval(sum(arange(1 << 22, DType::f32, device))); };
  const std::uint64_t pooled = device.counters().bytes_in_use;
  fake.captured = std::bit_cast<void*>(their_stream);
  for (const bool serves : {false, true}) {
    memory.serves = serves;
    const GuestScope scope(device, memory, their_stream);
    if (serves) total();
    EXPECT_EQ(fake.has_skipped_a_kernel, serves);
    EXPECT_EQ(device.counters().bytes_in_use, pooled);
    EXPECT_ERROR(total().item<float>(), DeviceError, refusal);
  }
  fake.captured = nullptr;
}

TEST_F(CrowdedCuda, OurOwnStreamIsNoException) {
  const Device device = open_tuned("cuda:0", {});
  const Array x = from_host(std::vector{1, 2}, device);
  fake.captured = std::bit_cast<void*>(current_stream(device).value());
  EXPECT_ERROR(sum(x), DeviceError, refusal);
  EXPECT_ERROR(lend(x, their_stream), DeviceError, refusal);
  fake.captured = nullptr;
  EXPECT_BITS(x, int, 1, 2);
}

TEST_F(CrowdedCuda, WorkBesideACaptureRunsAndLeavesItWhole) {
  fake.captured = std::bit_cast<void*>(their_stream);
  const Device device = open_tuned("cuda:0", {});
  EXPECT_BITS(from_host(std::vector{1, 2}, device), int, 1, 2);
  sum(ones({3}, DType::f32, device));
  Event(device).wait();
  EXPECT_EQ(PinnedMemory(64, device).values<int>().size(), 16);
  device.finish();
  device.release_unused_memory();
  fake.captured = nullptr;
}

TEST_F(CrowdedCuda, AStreamThatIsLeftDuringACaptureIsStillWaitedFor) {
  const vendor::CudaApi& api = vendor::cuda_api();
  const Device device = open_tuned("cuda:0", {});
  void* stream = nullptr;
  api.cuCtxPushCurrent_v2(nullptr);
  api.cuStreamCreate(&stream, 0);
  std::optional<StreamScope> scope(std::in_place, device, std::bit_cast<CudaStream>(stream));
  const Array x = from_host(std::vector{1, 2}, device);
  fake.captured = stream;
  scope.reset();
  fake.captured = nullptr;
  // The slot of that upload would otherwise make the download wait.
  const PinnedMemory seen(8, device);
  download(x, seen);
  EXPECT_THAT(seen.values<int>(), testing::ElementsAre(1, 2));
  api.cuStreamDestroy_v2(stream);
  api.cuCtxPopCurrent_v2(nullptr);
}

TEST_F(CrowdedCuda, MemoryThatOthersHoldIsNoRoomForAJob) {
  const WorkEstimate job = estimate_work([](const Device& device) {
    const Array large = eval(ones({100 << 20}, DType::u8, device));
    eval(slice(large, {Slice{.step = 2}}) + 1);
  });
  EXPECT_EQ(job.largest_array_bytes, 100 << 20);
  EXPECT_EQ(job.peak_bytes, 150 << 20);
  const Device device = open_tuned("cuda:0", {});
  fake.free_bytes = 1U << 30;
  EXPECT_TRUE(has_room_for(device, job));
  fake.free_bytes = 300 << 20;
  EXPECT_FALSE(has_room_for(device, job));
  EXPECT_TRUE(has_room_for(device, {}));
}

}  // namespace
}  // namespace isobit::test
