// The headers beside device code. It runs without a GPU, since the kernel is not launched.

#include <cstdio>
#include <isobit/isobit.hpp>

__global__ void halve(float* values) { values[threadIdx.x] /= 2; }

int main() {
  const isobit::Array a = isobit::from_host(std::vector{1e300, 1.0, -1e300}, isobit::Device::cpu());
  std::printf("%g\n", isobit::sum(a * 2).item<double>());
}
