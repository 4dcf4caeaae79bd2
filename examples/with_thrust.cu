// Shares memory and a stream with Thrust, and with memory from cudaMallocPitch, without a copy.

#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/extrema.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

#include <iostream>
#include <isobit/isobit.hpp>
#include <stdexcept>

namespace ib = isobit;

namespace {

void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

bool report(const char* what, bool agrees) {
  std::cout << what << (agrees ? ": agrees\n" : ": DIFFERS\n");
  return agrees;
}

/// Thrust fills a vector on the caller's stream, and our sum follows on that stream.
bool sum_theirs(const ib::Device& gpu, cudaStream_t stream) {
  constexpr std::int64_t count = 1 << 24;
  thrust::device_vector<float> values(count);
  const ib::StreamScope scope(gpu, reinterpret_cast<ib::CudaStream>(stream));
  thrust::sequence(thrust::cuda::par_nosync.on(stream), values.begin(), values.end());
  const ib::Array x = ib::borrow({values.data().get(), ib::DType::f32, {count}, {1}, gpu});
  return report("our sum of Thrust's vector", ib::sum(x).item<float>() == float{count / 2} * float{count - 1});
}

/// Thrust reads one of our arrays, and sorts a Mirrored in place.
bool sort_ours(const ib::Device& gpu, cudaStream_t stream) {
  const auto handle = reinterpret_cast<ib::CudaStream>(stream);
  const ib::Array x = ib::normal(ib::Key(1), {1 << 20}, ib::DType::f64, {}, gpu);
  const ib::MemoryView view = ib::lend(x, handle);
  const auto* first = static_cast<const double*>(view.data);
  const auto largest = thrust::max_element(thrust::cuda::par.on(stream), first, first + x.size()) - first;

  ib::Mirrored<double> vector(x);
  {
    const auto values = vector.write_on_device(handle);
    thrust::sort(thrust::cuda::par_nosync.on(stream), values.data(), values.data() + values.size());
  }
  const bool found = report("Thrust's maximum of our array", largest == ib::argmax(x).item<std::int64_t>());
  return report("Thrust's sort of our vector", ib::digest(vector.array()) == ib::digest(ib::sort(x))) && found;
}

/// Rows with gaps between them, as OpenCV's GpuMat has: its `data` and `step` go in the same places.
bool sum_pitched(const ib::Device& gpu) {
  constexpr int rows = 100;
  constexpr int columns = 37;
  void* memory = nullptr;
  std::size_t pitch = 0;
  check(cudaMallocPitch(&memory, &pitch, 3 * columns, rows));
  const std::shared_ptr<void> owner(memory, cudaFree);
  check(cudaMemset(memory, 255, pitch * rows));
  check(cudaMemset2D(memory, pitch, 2, 3 * columns, rows));
  const ib::Array picture = ib::borrow(ib::pitched_view(memory, ib::DType::u8, {rows, columns, 3}, pitch, gpu, owner), 0);
  return report("our sum of pitched rows", ib::sum(picture).item<std::uint64_t>() == 2 * 3 * columns * rows);
}

}  // namespace

int main() try {
  const ib::Device gpu = ib::Device::open("cuda:0");
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const int agreeing = int{sum_theirs(gpu, stream)} + int{sort_ours(gpu, stream)} + int{sum_pitched(gpu)};
  check(cudaStreamDestroy(stream));
  return agreeing == 3 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
