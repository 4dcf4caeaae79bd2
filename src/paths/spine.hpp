#pragma once

#include <functional>
#include <span>
#include <vector>

#include "paths/edge_writer.hpp"

// The centre line of a stroke, as the places and headings of a pen that sweeps along it. All of it is in the path's own
// units, since a transform may distort the pen.

namespace isobit::paths {

struct Rib {
  /// How the pen gets here from the rib before. For the last two it only turns.
  enum class Link : std::uint8_t { sweep, corner, cusp };

  Point at;
  /// A unit vector.
  Point heading;
  Link link = Link::sweep;
};

/// A closed spine ends with its first rib again. One of no length has a single rib.
using SpineVisitor = std::function<void(std::span<const Rib> ribs, bool closed)>;

struct Pen {
  Pen(const Stroke& its_stroke, const Transform& its_transform);

  const Stroke& stroke;
  const Transform& to_pixels;
  /// Half the width.
  double radius;
  /// Pixels per unit, at most.
  double stretch;
  /// The cosine of the largest turn whose arc, at the pen's tip, is as good as its chord.
  double flat_turn;
};

/// Visits each subpath, or each dash.
void trace_spines(const Path& path, const Pen& pen, const EdgeWriter& writer, const SpineVisitor& visit);

double length_of(std::span<const Rib> ribs);

/// Visits the dashes of one spine. The pattern must have a length.
void cut_into_dashes(std::span<const Rib> ribs, bool closed, const Stroke& stroke, PointBudget& budget,
                     const SpineVisitor& visit);

/// Writes the outline of a stroke, which the non-zero rule fills.
void outline_stroke(const Path& path, const Stroke& stroke, const Transform& to_pixels, EdgeWriter& writer);

}  // namespace isobit::paths
