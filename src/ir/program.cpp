#include "ir/program.hpp"

namespace isobit {

DType Program::operand_type(const Instruction& instruction) const {
  const OpInfo& info = op_info(instruction.op);
  return info.result == ResultRule::chosen ? instruction.dtype
                                           : instructions[instruction.operands[info.arity - 1]].dtype;
}

int Program::cost() const {
  int total = 0;
  for (const Instruction& instruction : instructions) total += op_info(instruction.op).cost;
  return total;
}

void Program::append_key(std::string& key) const {
  static_assert(std::has_unique_object_representations_v<Instruction>);
  key.push_back(static_cast<char>(outputs.size()));
  key.append(reinterpret_cast<const char*>(outputs.begin()), outputs.size() * sizeof(std::uint16_t));
  key.append(reinterpret_cast<const char*>(instructions.begin()), instructions.size() * sizeof(Instruction));
}

bool Footprint::fits(std::size_t rank) const {
  // A stream takes a pointer, an offset and its strides, one of which a reduction may add.
  const int words = streams * (3 + static_cast<int>(rank)) + scalars;
  return instructions <= max_program_operations && streams <= max_program_streams && words <= max_program_words &&
         cost <= 2000;
}

}  // namespace isobit
