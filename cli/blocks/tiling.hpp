#pragma once

#include "blocks/blocked.hpp"
#include "isobit/io.hpp"

namespace isobit::cli {

/// Cuts an array into boxes that are quick to read, for a reduction along some of its axes, or none.
class Tiling {
 public:
  /// A box has at most `elements` elements.
  Tiling(const Blocked& array, std::vector<bool> reduced, std::int64_t elements, Progress progress);

  /// Whether each output has all its elements in one box.
  [[nodiscard]] bool has_whole_outputs() const;

  /// Joins on the CPU what `reduce` gives for each region: the boxes that share their outputs. Its results have length
  /// 1 along the reduced axes.
  [[nodiscard]] Array join_regions(const std::function<Array(const Box&)>& reduce);

  /// Calls `visit` with each box of a region.
  void visit_boxes(const Box& region, const std::function<void(const Box&)>& visit);

 private:
  void choose_extents(bool is_ordered, std::int64_t elements, std::int64_t outputs);
  Array join_from(std::size_t place, Box box, const std::function<Array(const Box&)>& reduce);
  void visit_from(std::size_t place, Box box, const std::function<void(const Box&)>& visit);

  Shape shape_;
  std::vector<bool> reduced_;
  std::vector<int> order_;
  Shape extents_;
  Progress progress_;
  std::uint64_t done_ = 0;
};

}  // namespace isobit::cli
