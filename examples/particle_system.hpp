#pragma once

#include <array>
#include <cstdint>
#include <isobit/isobit.hpp>

// Particles of unit mass in a box, in a field that makes their paths chaotic. Array operations alone.

namespace particles {

namespace ib = isobit;

using Vectors = std::array<ib::Array, 3>;

struct State {
  Vectors position;
  Vectors velocity;
};

/// The walls are at -1 and 1 on each axis.
inline constexpr float wall = 1;
inline constexpr float time_step = 1.0F / 512;
/// Of the potential, stiffness / 2 * (x^2 y^2 + y^2 z^2 + z^2 x^2) + gravity * z.
inline constexpr float stiffness = 8;
inline constexpr float gravity = 0.5F;

inline void evaluate(const State& state) {
  const auto& [x, y, z] = state.position;
  const auto& [u, v, w] = state.velocity;
  ib::eval(x, y, z, u, v, w);
}

inline State random_start(ib::Key key, std::int64_t count, const ib::Device& device) {
  const std::vector<ib::Key> keys = key.split(6);
  const auto place = [&](int k) { return (2 * ib::uniform(keys[k], {count}, ib::DType::f32, {}, device) - 1) * wall; };
  const auto speed = [&](int k) { return ib::normal(keys[k], {count}, ib::DType::f32, {}, device); };
  State state{{place(0), place(1), place(2)}, {speed(3), speed(4), speed(5)}};
  evaluate(state);
  return state;
}

/// The velocity after half a step in the field at `position`.
inline Vectors kick(const Vectors& velocity, const Vectors& position) {
  const auto& [x, y, z] = position;
  const Vectors squares{x * x, y * y, z * z};
  const ib::Array pull = ib::full({}, -stiffness * time_step / 2, ib::DType::f32, x.device());
  const auto along = [&](int k) {
    return ib::fma(pull * position[k], squares[(k + 1) % 3] + squares[(k + 2) % 3], velocity[k]);
  };
  return {along(0), along(1), along(2) - gravity * time_step / 2};
}

/// One step of velocity Verlet, as one kernel. The force is computed twice rather than stored, since memory is the
/// slower of the two.
inline State step(State state) {
  state.velocity = kick(state.velocity, state.position);
  for (int k = 0; k < 3; ++k) {
    const ib::Array free = ib::fma(state.velocity[k], time_step, state.position[k]);
    const ib::Array inside = ib::clip(free, -wall, wall);
    state.position[k] = inside - (free - inside);
    state.velocity[k] = ib::where(free == inside, state.velocity[k], -state.velocity[k]);
  }
  state.velocity = kick(state.velocity, state.position);
  evaluate(state);
  return state;
}

/// The exact sum of the particles' energies, rounded once.
inline float total_energy(const State& state) {
  const auto& [x, y, z] = state.position;
  const auto& [u, v, w] = state.velocity;
  const ib::Array potential = stiffness / 2 * (x * x * y * y + y * y * z * z + z * z * x * x) + gravity * z;
  return ib::sum((u * u + v * v + w * w) / 2 + potential).item<float>();
}

}  // namespace particles
