#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/pass.hpp"

namespace isobit::gpu {

/// How a stream supplies the neighbouring elements of one step.
enum class Load : std::uint8_t { packed, repeated, strided };

/// How a kernel walks a pass: `vector` elements at a time along one axis. It is all that a kernel's source knows of the
/// layout.
struct Access {
  int rank = 0;
  int kept_rank = 0;
  int vector_axis = 0;
  int vector = 1;
  std::vector<Load> loads;
  /// A bit for each stream that stays put along the reduced axes. Knowing so, the compiler lifts its share of the
  /// program out of the loop.
  std::uint32_t still = 0;
  /// If not 0, the vectors of each row start at its first multiple of this many elements in memory. That leaves a few
  /// elements at both ends.
  int peeled = 0;
  /// Whether coordinates and distances fit 32 bits, in which a GPU divides and multiplies several times faster.
  bool is_narrow = false;

  /// The vectors in each row along `vector_axis`. Peeled rows all have as many as the worst aligned one would.
  [[nodiscard]] std::int64_t row_steps(const Layout& layout) const {
    return (layout.extents[vector_axis] - (peeled > 0 ? peeled - 1 : 0)) / vector;
  }

  void append_key(std::string& key) const;
};

/// Up to `max_vector` elements and 16 bytes at a time along `axis`, where extent and alignment allow it; else one.
/// `widest_item` counts any outputs that are stored the same way.
Access choose_access(const Layout& layout, int axis, int max_vector, int widest_item);

/// Vectors along the last axis whatever its extent and alignment, if its rows have `least_steps` of them.
std::optional<Access> peeled_access(const Layout& layout, int max_vector, std::int64_t least_steps);

/// For `Access::still`.
std::uint32_t still_streams(const Layout& layout);

/// The fixed start of every kernel's IbArgs.
struct LaunchArgs {
  /// Vectors or outputs along the kept axes.
  std::int64_t items = 0;
  /// Vectors or parts along the reduced axes.
  std::int64_t steps = 0;
  std::int64_t lanes = 1;
  std::int64_t width = 1;
  std::int64_t tiles = 0;
  std::int64_t count = 0;
  std::int64_t ddof = 0;
  std::int64_t serial = 0;

  [[nodiscard]] std::vector<std::int64_t> words() const {
    return {items, steps, lanes, width, tiles, count, ddof, serial};
  }
};

/// Where the rest lies in IbArgs.word. The code generator and the launcher both go by this.
class WordMap {
 public:
  WordMap(const Access& access, std::size_t scalars);

  [[nodiscard]] int offset(std::size_t stream) const { return static_cast<int>(stream) * (1 + rank_); }
  [[nodiscard]] int stride(std::size_t stream, int axis) const { return offset(stream) + 1 + axis; }
  [[nodiscard]] int scalar(std::size_t slot) const { return first_scalar_ + static_cast<int>(slot); }
  /// The extent, then the multiplier and shift that divide by it. The slowest kept and reduced axes need none.
  [[nodiscard]] int divisor(int axis) const { return first_divisor_ + 3 * (axis - (axis < kept_rank_ ? 1 : 2)); }
  /// The number of an output's peeled rows, then the steps and the elements in each.
  [[nodiscard]] int peeled_rows() const { return size_ - 3; }
  [[nodiscard]] int size() const { return size_; }

 private:
  int rank_;
  int kept_rank_;
  int first_scalar_;
  int first_divisor_;
  int size_;
};

/// A whole IbArgs.
std::vector<std::int64_t> pack_arguments(const LaunchArgs& launch, const Pass& pass, const Access& access);

}  // namespace isobit::gpu
