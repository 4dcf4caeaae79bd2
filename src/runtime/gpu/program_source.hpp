#pragma once

#include <optional>

#include "runtime/gpu/access.hpp"
#include "runtime/gpu/source_builder.hpp"

namespace isobit::gpu {

/// The dialect's call for a cast or an operation on values of type `operand`, which are named v0, v1 and so on.
std::string operation_source(const Instruction& instruction, DType operand);

/// Declares IbArgs, with `words` words after the launch's own.
void emit_arguments(SourceBuilder& source, int words);

/// Emits what the kernels call to read a pass: IbArgs, IB_INPUTS, ib_locate_item, ib_locate_step, ib_load, ib_compute.
/// ib_load leaves out the stream `fed`, whose values the kernel has itself.
void emit_program(SourceBuilder& source, const Pass& pass, const Access& access,
                  std::optional<std::size_t> fed = std::nullopt);

/// Emits ib_shift, which moves a cursor along the vector axis, ib_load_one, and the measures of peeled rows. Of those,
/// ib_row_head counts the elements before the first vector of the row that a step is in.
void emit_single_loads(SourceBuilder& source, const Pass& pass, const Access& access);

/// Emits IB_OUTPUTS and ib_store, which computes and writes one item.
void emit_store(SourceBuilder& source, const Program& program, int vector);

/// Emits IB_HAS_TAIL and ib_store_tail, which does the same for one of the elements after the last item of a single
/// run.
void emit_tail(SourceBuilder& source, const Pass& pass, const Access& access);

}  // namespace isobit::gpu
