#include "ops/rows/job.hpp"

namespace isobit {

Work RowsJob::work() const {
  const DType dtype = pass.program.output_type(pass.program.outputs.size() - 1);
  Work work = pass_work("rows", pass, dtype, result ? element_count(pass) : 0, static_cast<int>(stages.size()));
  for (std::size_t k = 0; k < stages.size(); ++k) {
    if (stages[k].out)
      work.bytes += static_cast<double>(pass.layout.output_count() * item_size(pass.program.output_type(k)));
  }
  return work;
}

int feed_stream(Pass& pass, std::size_t stream) {
  for (Instruction& instruction : pass.program.instructions) {
    if (instruction.op == Op::load && instruction.operands[0] == stream) instruction.op = Op::position;
  }
  pass.layout.streams[stream].item_bytes = 0;
  return static_cast<int>(stream);
}

Instructions needed_for(const Program& program, std::size_t last, const Instructions& known) {
  Instructions needed;
  needed[last] = true;
  for (std::size_t k = last + 1; k-- > 0;) {
    if (!needed[k] || known[k]) continue;
    const Instruction& instruction = program.instructions[k];
    for (int operand = 0; operand < op_info(instruction.op).arity; ++operand)
      needed[instruction.operands[operand]] = true;
  }
  return needed;
}

}  // namespace isobit
