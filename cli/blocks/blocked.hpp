#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "isobit/array_file.hpp"
#include "isobit/views.hpp"

namespace isobit::cli {

/// A part of an array.
struct Box {
  Shape start;
  Shape shape;

  static Box whole(const Shape& shape) { return {Shape(shape.size()), shape}; }
  bool operator==(const Box&) const = default;
};

/// An array that is computed from files a box at a time, and never held whole.
struct Blocked {
  /// Zeros of its type and shape, which take no memory.
  Array stand_in;
  std::function<Array(const Box&)> read;
  /// The axes from the slowest in the files to the fastest. Empty if the files disagree.
  std::vector<int> order;
  /// The elements that are read for each one that a stepped slice keeps.
  double spread = 1;
  /// How deeply `read` nests.
  int depth = 0;

  [[nodiscard]] const Shape& shape() const { return stand_in.shape(); }
};

Blocked blocked_file(const ArrayFile& file, const Device& device);
/// An array in memory, to stand beside others.
Blocked blocked_array(const Array& array);

Blocked transposed(const Blocked& array);
/// Throws as `slice` does.
Blocked sliced(const Blocked& array, const std::vector<Index>& indices);

/// The part of an operand that broadcasts to `box` of the result.
Array read_broadcast(const Blocked& operand, const Box& box);

/// The result of an elementwise `function`, which is like `stand_in`.
Blocked combined(std::vector<Blocked> operands, const Array& stand_in,
                 std::function<Array(const std::vector<Array>&)> function);

}  // namespace isobit::cli
