#include <cstdio>
#include <isobit/occupancy.hpp>

int main() {
  const isobit::Occupancy result = isobit::occupancy(isobit::capability_named("sm_90"), {.registers = 64}, 256);
  std::printf("%d\n", result.blocks_per_sm);
}
