#pragma once

#include "ops/reduce/cpu/reduce.hpp"
#include "ops/reduce/cpu/shortcut_loops.hpp"

namespace isobit::cpu {

/// Those of the shortcut loops that suit one reduction.
struct Shortcuts {
  const TileLoops* tiles = nullptr;
  /// The instruction whose values they take, and the size of one.
  int value = 0;
  int value_bytes = 0;
  /// Whether they are `BoundedLoops`, and whether those take the program's second output too.
  bool are_bounded = false;
  bool take_factors = false;
  /// For moments whose terms may all be moved.
  MapLoop choose_pivots = nullptr;
  /// Whether a result is settled once it differs from its start, as those of `any` and `all` are.
  bool settle_early = false;
  /// Whether each element's position, for argmin and argmax, is its index along the reduced axes.
  bool positions_rise = true;
  RoundingLoops::Loop round = nullptr;
};

Shortcuts find_shortcuts(const Context& context, const ReduceCall& job, bool may_bound);

}  // namespace isobit::cpu
