#include "runtime/gpu/program_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace isobit::gpu {
namespace {

using fmt::format;

/// Generated code indexes the arguments by constants alone, which keeps them in the device's constant memory.
class ProgramEmitter {
 public:
  ProgramEmitter(SourceBuilder& source, const Pass& pass, const Access& access)
      : source_(source), program_(pass.program), access_(access), words_(access, pass.scalars.size()) {
    for (const Instruction& instruction : program_.instructions) {
      if (is_stream(instruction.op)) streams_.push_back(instruction);
    }
  }

  void emit(std::optional<std::size_t> fed) {
    for (const Instruction& instruction : program_.instructions) source_.include_type(instruction.dtype);
    for (const Instruction& instruction : program_.instructions) include_definition(instruction);
    source_.append("#line 1 \"program\"\n");
    emit_arguments(source_, words_.size());
    source_.define("IB_VECTOR", access_.vector);
    emit_declarations();
    emit_locate_item();
    source_.append("IB_FN IbCursor ib_locate_step(IbArgs args, IbCursor at, i64 index) {\n");
    emit_advance(access_.kept_rank, access_.rank);
    emit_load(fed);
    emit_compute();
  }

  void emit_single_loads() {
    std::string shifts;
    std::string loads;
    for (std::size_t s = 0; s < streams_.size(); ++s) {
      const std::string stride = access_.loads[s] == Load::packed ? "1" : word(words_.stride(s, access_.vector_axis));
      if (access_.loads[s] != Load::repeated) shifts += format("  at.in{} += elements * {};\n", s, stride);
      loads += streams_[s].op == Op::load ? format("  loaded.in{0}[0] = in{0}[at.in{0}];\n", s)
                                          : format("  loaded.in{0}[0] = at.in{0};\n", s);
    }
    source_.append(
        format("IB_FN IbCursor ib_shift(IbArgs args, IbCursor at, i64 elements) {{\n{}  return at;\n}}\n", shifts));
    source_.append(format(
        "IB_FN IbLoaded ib_load_one(IB_INPUTS IbCursor at) {{\n  IbLoaded loaded = {{0}};\n{}  return loaded;\n}}\n",
        loads));
    source_.define("IB_PEELED", access_.peeled);
    if (access_.peeled == 0) return;
    source_.append("IB_FN i64 ib_row_head(IbArgs args, IbCursor at, i64 index) {\n");
    if (access_.vector_axis > access_.kept_rank) emit_division(access_.vector_axis);
    const auto lead = std::ranges::find(access_.loads, Load::packed) - access_.loads.begin();
    source_.append(format("  return ({} * IB_VECTOR - at.in{}) & (IB_PEELED - 1);\n}}\n",
                          access_.vector_axis > access_.kept_rank ? format("(i64)c{}", access_.vector_axis) : "index",
                          lead));
    source_.define("IB_ROWS(args)", word(words_.peeled_rows()));
    source_.define("IB_ROW_STEPS(args)", word(words_.peeled_rows() + 1));
    source_.define("IB_ROW_ELEMENTS(args)", word(words_.peeled_rows() + 2));
  }

 private:
  static std::string word(int index) { return format("args.word[{}]", index); }

  void include_definition(const Instruction& instruction) {
    const std::string_view file = op_info(instruction.op).file;
    const bool is_integer_power = instruction.op == Op::pow && is_integer(instruction.dtype);
    if (!file.empty() && !is_integer_power) source_.include_for(file, instruction.dtype);
  }

  void emit_declarations() {
    std::string parameters;
    std::string arguments;
    std::string offsets;
    std::string loaded;
    for (std::size_t s = 0; s < streams_.size(); ++s) {
      const std::string_view type = dialect_name(streams_[s].dtype);
      offsets += format(" i64 in{};", s);
      loaded += format(" {} in{}[IB_VECTOR];", type, s);
      if (streams_[s].op != Op::load) continue;
      parameters += format("IB_GLOBAL const {}* IB_RESTRICT in{}, ", type, s);
      arguments += format("in{}, ", s);
    }
    // C has no empty structs.
    if (streams_.empty()) offsets = loaded = " i32 none;";
    source_.define("IB_INPUTS", parameters);
    source_.define("IB_PASS_INPUTS", arguments);
    source_.append(format("typedef struct {{{} }} IbCursor;\ntypedef struct {{{} }} IbLoaded;\n", offsets, loaded));
  }

  void emit_locate_item() {
    source_.append("IB_FN IbCursor ib_locate_item(IbArgs args, i64 index) {\n  IbCursor at = {0};\n");
    for (std::size_t s = 0; s < streams_.size(); ++s)
      source_.append(format("  at.in{} = {};\n", s, word(words_.offset(s))));
    emit_advance(0, access_.kept_rank);
  }

  /// Takes the coordinate along an axis out of `index`.
  void emit_division(int axis) {
    const int divisor = words_.divisor(axis);
    const std::string high = access_.is_narrow
                                 ? format("(u32)((u64)((u32)index << 1) * (u32){} >> 32)", word(divisor + 1))
                                 : format("ib_multiply_high((u64)index << 1, (u64){})", word(divisor + 1));
    source_.append(
        format("  const {0} q{1} = {2} >> (i32){3};\n  const {0} c{1} = ({0})index - q{1} * ({0}){4};\n"
               "  index = (i64)q{1};\n",
               access_.is_narrow ? "u32" : "u64", axis, high, word(divisor + 2), word(divisor)));
  }

  /// The rest of a function that moves the cursor to the `index`th step over some axes.
  void emit_advance(int first_axis, int end_axis) {
    const bool is_narrow = access_.is_narrow && end_axis - first_axis > 1;
    const std::string_view type = is_narrow ? "u32" : end_axis - first_axis > 1 ? "u64" : "i64";
    for (int axis = end_axis - 1; axis > first_axis; --axis) emit_division(axis);
    source_.append(format("  const {0} c{1} = ({0})index;\n", type, first_axis));
    for (std::size_t s = 0; s < streams_.size(); ++s) {
      std::string distance = "0";
      for (int axis = first_axis; axis < end_axis; ++axis) {
        if (axis >= access_.kept_rank && (access_.still >> s & 1) != 0) continue;
        const std::string stride = format("({}){}", type, word(words_.stride(s, axis)));
        if (axis != access_.vector_axis) {
          distance += format(" + c{} * {}", axis, stride);
        } else if (access_.loads[s] != Load::repeated) {
          distance += format(" + c{} * IB_VECTOR * {}", axis, access_.loads[s] == Load::packed ? "1" : stride);
        }
      }
      source_.append(format("  at.in{} += ({})({});\n", s, is_narrow ? "i32" : "i64", distance));
    }
    source_.append("  return at;\n}\n");
  }

  [[nodiscard]] std::string element(std::size_t s, int lane) const {
    const bool in_memory = streams_[s].op == Op::load;
    if (access_.loads[s] == Load::packed && access_.vector > 1) {
      // Spelling out the alignment of positions lets the compiler share work between the lanes.
      return in_memory ? format("IB_LANE(pack{}, {:x})", s, lane) : format("(at.in{} & -IB_VECTOR) | {}", s, lane);
    }
    std::string offset = format("at.in{}", s);
    if (access_.loads[s] == Load::strided)
      offset += format(" + {} * {}", lane, word(words_.stride(s, access_.vector_axis)));
    return in_memory ? format("in{}[{}]", s, offset) : offset;
  }

  void emit_load(std::optional<std::size_t> fed) {
    source_.append("IB_FN IbLoaded ib_load(IB_INPUTS IbArgs args, IbCursor at) {\n  IbLoaded loaded = {0};\n");
    for (std::size_t s = 0; s < streams_.size(); ++s) {
      if (s == fed) continue;
      if (streams_[s].op == Op::load && access_.loads[s] == Load::packed && access_.vector > 1) {
        source_.append(format("  const {0} pack{1} = *(IB_GLOBAL const {0}*)(in{1} + at.in{1});\n",
                              format("IB_PACK({}, {})", dialect_name(streams_[s].dtype), access_.vector), s));
      }
      for (int lane = 0; lane < access_.vector; ++lane) {
        source_.append(format("  loaded.in{}[{}] = {};\n", s, lane, element(s, lane)));
      }
    }
    source_.append("  return loaded;\n}\n");
  }

  [[nodiscard]] std::string expression(const Instruction& instruction) const {
    const std::string_view type = dialect_name(instruction.dtype);
    const std::uint16_t first = instruction.operands[0];
    if (instruction.op == Op::scalar) {
      return format("ib_from_bits_{0}((IB_BITS_OF({0})){1})", type, word(words_.scalar(first)));
    }
    if (instruction.op == Op::progression) {
      std::string fields;
      for (int k = 0; k < int{std::tuple_size_v<ProgressionWords>}; ++k)
        fields += word(words_.scalar(first + k)) + ", ";
      return format("{{{}}}", fields);
    }
    if (is_leaf(instruction.op)) return format("loaded.in{}[lane]", first);
    return operation_source(instruction, program_.operand_type(instruction));
  }

  void emit_compute() {
    source_.append("typedef struct {");
    for (std::size_t k = 0; k < program_.outputs.size(); ++k) {
      source_.append(format(" {} out{};", dialect_name(program_.output_type(k)), k));
    }
    source_.append(" } IbValues;\nIB_FN IbValues ib_compute(IbArgs args, IbLoaded loaded, i32 lane) {\n");
    for (std::size_t i = 0; i < program_.instructions.size(); ++i) {
      const Instruction& instruction = program_.instructions[i];
      const std::string_view type =
          instruction.op == Op::progression ? "IbProgression" : dialect_name(instruction.dtype);
      source_.append(format("  const {} v{} = {};\n", type, i, expression(instruction)));
    }
    source_.append(
        format("  const IbValues values = {{v{}}};\n  return values;\n}}\n", fmt::join(program_.outputs, ", v")));
    source_.define("IB_FIRST", "out0");
    source_.define("IB_LAST", format("out{}", program_.outputs.size() - 1));
  }

  SourceBuilder& source_;
  const Program& program_;
  const Access& access_;
  WordMap words_;
  std::vector<Instruction> streams_;
};

}  // namespace

std::string operation_source(const Instruction& instruction, DType operand) {
  if (instruction.op == Op::cast) {
    return format("ib_from_{}_{}(v{})", dialect_name(cast_source(operand)), dialect_name(instruction.dtype),
                  instruction.operands[0]);
  }
  const OpInfo& info = op_info(instruction.op);
  return format("ib_{}_{}(v{})", info.name, dialect_name(operand),
                fmt::join(std::span(instruction.operands).first(info.arity), ", v"));
}

void emit_arguments(SourceBuilder& source, int words) {
  source.append(format("typedef struct {{ i64 items, steps, lanes, width, tiles, count, ddof, serial;{} }} IbArgs;\n",
                       words > 0 ? format(" i64 word[{}];", words) : ""));
}

void emit_program(SourceBuilder& source, const Pass& pass, const Access& access, std::optional<std::size_t> fed) {
  ProgramEmitter(source, pass, access).emit(fed);
}

void emit_single_loads(SourceBuilder& source, const Pass& pass, const Access& access) {
  ProgramEmitter(source, pass, access).emit_single_loads();
}

void emit_store(SourceBuilder& source, const Program& program, int vector) {
  std::string parameters;
  std::string arguments;
  std::string body;
  for (int lane = 0; lane < vector; ++lane)
    body += format("  const IbValues v{0} = ib_compute(args, loaded, {0});\n", lane);
  for (std::size_t k = 0; k < program.outputs.size(); ++k) {
    const std::string_view type = dialect_name(program.output_type(k));
    parameters += format("IB_GLOBAL {}* IB_RESTRICT out{}, ", type, k);
    arguments += format("out{}, ", k);
    if (vector == 1) {
      body += format("  out{0}[item] = v0.out{0};\n", k);
      continue;
    }
    const std::string pack = format("IB_PACK({}, {})", type, vector);
    body += format("  {} pack{};\n", pack, k);
    for (int lane = 0; lane < vector; ++lane) body += format("  IB_LANE(pack{0}, {1:x}) = v{1}.out{0};\n", k, lane);
    body += format("  ((IB_GLOBAL {0}*)out{1})[item] = pack{1};\n", pack, k);
  }
  source.define("IB_OUTPUTS", parameters);
  source.define("IB_PASS_OUTPUTS", arguments);
  source.append(format("IB_FN void ib_store(IB_OUTPUTS IbArgs args, IbLoaded loaded, i64 item) {{\n{}}}\n", body));
}

void emit_tail(SourceBuilder& source, const Pass& pass, const Access& access) {
  emit_single_loads(source, pass, access);
  std::string stores;
  for (std::size_t k = 0; k < pass.program.outputs.size(); ++k) {
    stores += format("  out{0}[args.items * IB_VECTOR + element] = values.out{0};\n", k);
  }
  source.define("IB_HAS_TAIL", true);
  source.append(
      format("IB_FN void ib_store_tail(IB_INPUTS IB_OUTPUTS IbArgs args, i64 element) {{\n"
             "  const IbCursor at = ib_shift(args, ib_locate_item(args, args.items), element);\n"
             "  const IbValues values = ib_compute(args, ib_load_one(IB_PASS_INPUTS at), 0);\n{}}}\n",
             stores));
}

}  // namespace isobit::gpu
