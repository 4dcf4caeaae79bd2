// Follows particles for 10,000 chaotic steps on every device. A difference in one last bit would grow thousands of
// times over, yet the digests agree. Pass a number of particles to change it.

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <set>
#include <string>

#include "particle_system.hpp"

namespace ib = isobit;

namespace {

constexpr int steps = 10000;

bool run(std::int64_t count) {
  std::set<std::string> digests;
  bool is_sound = true;
  for (const ib::DeviceStatus& status : ib::list_devices()) {
    if (!status.problem.empty()) continue;
    const ib::Device device = ib::Device::open(status.info.name);
    particles::State state = particles::random_start(ib::Key(42), count, device);
    const float energy_before = particles::total_energy(state);
    const std::uint64_t passes_before = device.counters().passes;
    for (int step = 0; step < steps; ++step) state = particles::step(state);
    const std::uint64_t kernels = device.counters().passes - passes_before;
    const float energy = particles::total_energy(state);

    const auto& [x, y, z] = state.position;
    const auto& [u, v, w] = state.velocity;
    const std::string digest = ib::digest(ib::stack({x, y, z, u, v, w}));
    std::cout << digest << "  energy " << energy_before << " -> " << energy << "  " << kernels << " kernels  "
              << status.info.name << '\n';
    digests.insert(digest);
    is_sound = is_sound && kernels == steps && std::abs(energy / energy_before - 1) < 0.01;
  }
  if (digests.size() != 1) std::cerr << "the devices disagree\n";
  if (!is_sound) std::cerr << "the energy drifted by over 1%, or a step took more than one kernel\n";
  return digests.size() == 1 && is_sound;
}

}  // namespace

int main(int argc, char** argv) {
  char* end = nullptr;
  const std::int64_t count = argc > 1 ? std::strtoll(argv[1], &end, 10) : 1 << 14;
  if (argc > 2 || count < 1 || (end != nullptr && *end != '\0')) {
    std::cerr << "usage: isobit_particles [COUNT]\n";
    return 2;
  }
  try {
    return run(count) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const ib::Error& error) {
    std::cerr << "particles: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
