#pragma once

#include <unordered_map>

#include "media/svg/css.hpp"

namespace isobit::svg {

/// Bounds what references multiply a document to, before anything is copied.
class CopyLimit {
 public:
  /// Refuses cycles, and too deep or too many copies, by `use`, `clip-path` and `mask`.
  CopyLimit(Document& document, Cascade& cascade);

  /// Counts the copies of a marker on a shape, which is itself one of `repeats` copies in other markers.
  void add_markers(Element shape, Element marker, double count, double repeats);

 private:
  /// What drawing an element takes, with everything that it refers to.
  struct Extent {
    double own_bytes = 0;
    double copied_bytes = 0;
    /// 0 while it is being measured.
    int depth = 0;
  };

  Extent measure(Element element, int depth, std::string_view reached_by);
  void check_bytes(Element element, double bytes, std::string_view copier) const;

  Document& document_;
  Cascade& cascade_;
  std::unordered_map<const void*, Extent> measured_;
  double copied_bytes_ = 0;
};

}  // namespace isobit::svg
