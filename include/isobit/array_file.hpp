#pragma once

#include <filesystem>
#include <memory>

#include "isobit/array.hpp"

namespace isobit {

/// A .npy file of any size, to be read a block at a time. Copies share the open file, and threads may use it at once.
/// Errors are those of `load`.
class ArrayFile {
 public:
  /// Reads the header, and checks that the file is as long as it says.
  explicit ArrayFile(const std::filesystem::path& path);

  [[nodiscard]] DType dtype() const;
  [[nodiscard]] const Shape& shape() const;
  /// Whether the first axis moves fastest in the file, rather than the last. Blocks that are whole along the fast axes
  /// are the quickest to read.
  [[nodiscard]] bool is_fortran_order() const;

  /// The block of this shape whose first element is at `start`. Throws `IndexError` unless it lies within the array.
  [[nodiscard]] Array read(const Shape& start, const Shape& shape, const Device& device = Device::preferred()) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace isobit
