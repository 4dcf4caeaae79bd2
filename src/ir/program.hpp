#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "base/inline_vector.hpp"
#include "ir/op.hpp"

namespace isobit {

inline constexpr int max_program_operations = 256;
inline constexpr int max_program_streams = 16;
/// Of the 128 words of a kernel's arguments, the other 44 are for the axes, the launch plan and the outputs.
inline constexpr int max_program_words = 84;
inline constexpr std::size_t max_program_outputs = 8;

struct Instruction {
  Op op;
  /// The type of the result.
  DType dtype;
  /// Earlier instructions. For a leaf, the first is the number of its stream or scalar.
  std::array<std::uint16_t, 3> operands{};
};

/// A fused elementwise computation. It holds structure alone: sizes, strides and scalar values arrive with each run,
/// so one compiled kernel serves them all.
struct Program {
  /// Each output, and both values of each `where`, may take one more that makes its NaN canonical.
  InlineVector<Instruction, 3 * max_program_operations + max_program_outputs> instructions;
  InlineVector<std::uint16_t, max_program_outputs> outputs;

  /// The type that a non-leaf instruction works on: that of its last operand, or its own if that is chosen.
  [[nodiscard]] DType operand_type(const Instruction& instruction) const;
  [[nodiscard]] DType output_type(std::size_t output) const { return instructions[outputs[output]].dtype; }
  [[nodiscard]] int cost() const;

  /// Appends bytes that are equal for equal programs alone.
  void append_key(std::string& key) const;
};

/// What one program may hold. The limits bound compile time, and keep kernel arguments within the 1,024 bytes that
/// every OpenCL device accepts.
struct Footprint {
  int instructions = 0;
  int streams = 0;
  int scalars = 0;
  int cost = 0;

  Footprint& operator+=(const Footprint& other) {
    instructions += other.instructions;
    streams += other.streams;
    scalars += other.scalars;
    cost += other.cost;
    return *this;
  }
  [[nodiscard]] bool fits(std::size_t rank) const;
};

}  // namespace isobit
