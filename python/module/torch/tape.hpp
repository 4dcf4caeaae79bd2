#pragma once

#include "rows.hpp"

// A tape is operators that were recorded once, for given shapes. Its rows run on lazy arrays within one `GuestScope`,
// so they fuse. isobit/torch/_planning.py makes it, and says which values are stored.

namespace isobit::python::torch {

/// A slot holds what one storage held in eager mode. This is a tensor within it.
struct Form {
  std::size_t slot;
  /// Its `data` is null.
  MemoryView view;
  /// In elements, from the slot's first.
  std::int64_t offset;
  /// Whether it is the tensor that the slot began as.
  bool is_original;
};

enum class Keeping : std::uint8_t {
  lazy,
  stored,
  /// In memory that no lazy value reads, since it will be written to.
  apart,
};

struct Step {
  /// Null for an operator that is called through Python.
  const Row* row = nullptr;
  /// Python's function of the operands, or the objects that `arguments` refer to.
  nb::object held;
  /// The row's, but for its tensors.
  std::vector<Argument> arguments;
  /// Each with its place among the arguments.
  std::vector<std::pair<std::size_t, Form>> operands;
  /// Each with its place among what the operator gives.
  struct Made {
    std::size_t place;
    Form form;
    Keeping keeping;
  };
  std::vector<Made> results;
  /// The slots that no later step reads.
  std::vector<std::size_t> ended;
};

struct Tape {
  /// A tensor on the device of the rows.
  nb::object probe;
  std::size_t slots;
  std::vector<Step> steps;
  std::vector<std::size_t> outputs;
};

/// The inputs are the first slots. Their list is emptied, so that each can be freed once it has been read.
nb::list replay(const Tape& tape, nb::list inputs);

/// For a tape of pointwise rows whose outputs are the new values of its inputs. Runs it in place on each member, a list
/// of tensors. Returns false, having changed nothing, if their layouts differ or their memory overlaps.
bool replay_on_each(const Tape& tape, const nb::list& members);

/// Bytes that are equal for lists on which the same tape may run, or None if a tensor is not plain. An item may be
/// None. The last byte says whether the memory of any two may overlap.
nb::object signature_of(const nb::list& tensors);

}  // namespace isobit::python::torch
