#include "paths/curves.hpp"
#include "paths/spine.hpp"

// A stroke is the union of what the pen sweeps between ribs, the joins and the caps. The outline goes round each of
// those pieces clockwise, less the sides that two of them share, so no piece can cancel another.

namespace isobit::paths {
namespace {

Rib reversed(const Rib& rib) { return {rib.at, -rib.heading, rib.link}; }

class Stroker {
 public:
  Stroker(const Pen& pen, EdgeWriter& writer) : pen_(pen), writer_(writer) {}

  void outline(std::span<const Rib> ribs, bool closed) {
    add(tip(ribs.front()));
    for (std::size_t k = 1; k < ribs.size(); ++k) follow(ribs[k - 1], ribs[k], ribs[k].link);
    turn_back(ribs.back(), closed);
    add(tip(reversed(ribs.back())));
    for (std::size_t k = ribs.size() - 1; k > 0; --k) follow(reversed(ribs[k]), reversed(ribs[k - 1]), ribs[k].link);
    turn_back(reversed(ribs.front()), closed);
    writer_.close();
  }

 private:
  void add(Point point) { writer_.add(mapped(pen_.to_pixels, point)); }
  [[nodiscard]] Point tip(const Rib& rib) const { return rib.at + left_of(rib.heading) * pen_.radius; }

  /// The pen's left tip, from one rib to the next.
  void follow(const Rib& from, const Rib& to, Rib::Link link) {
    const double turn = cross(from.heading, to.heading);
    const double straightness = dot(from.heading, to.heading);
    if (link == Rib::Link::sweep) {
      if (turn < 0) unfold(from, to, turn);
    } else if (straightness > 0 && std::abs(turn) * pen_.radius * pen_.stretch < tolerance) {
      // Too slight for a join to show.
    } else if (turn < 0) {
      add(to.at);
    } else if (link == Rib::Link::cusp || pen_.stroke.join == LineJoin::round) {
      add_arc(to.at, left_of(from.heading), left_of(to.heading));
    } else if (pen_.stroke.join == LineJoin::miter &&
               (1 + straightness) * pen_.stroke.miter_limit * pen_.stroke.miter_limit >= 2) {
      add(to.at + left_of(from.heading + to.heading) * (pen_.radius / (1 + straightness)));
    }
    add(tip(to));
  }

  /// Inside a bend that is tighter than the pen, two ribs cross and the tip moves backwards. The triangle beyond the
  /// crossing would then wind the wrong way, so this goes round it in the other direction.
  void unfold(const Rib& from, const Rib& to, double turn) {
    const double along_from = cross(to.at - from.at, left_of(to.heading)) / turn;
    const double along_to = cross(to.at - from.at, left_of(from.heading)) / turn;
    if (!(std::min(along_from, along_to) >= 0 && std::max(along_from, along_to) < pen_.radius)) return;
    const Point crossing = from.at + left_of(from.heading) * along_from;
    for (const Point point : {crossing, tip(to), tip(from), crossing}) add(point);
  }

  /// The points between the ends of a clockwise arc.
  void add_arc(Point center, Point from, Point to) {
    if (!(dot(from, to) < pen_.flat_turn)) return;
    const Point middle = halfway_clockwise(from, to);
    add_arc(center, from, middle);
    add(center + middle * pen_.radius);
    add_arc(center, middle, to);
  }

  /// From the end of one side to the start of the other.
  void turn_back(const Rib& end, bool closed) {
    if (closed) {
      writer_.close();
    } else if (pen_.stroke.cap == LineCap::round) {
      add_arc(end.at, left_of(end.heading), -left_of(end.heading));
    } else if (pen_.stroke.cap == LineCap::square) {
      add(tip(end) + end.heading * pen_.radius);
      add(tip(reversed(end)) + end.heading * pen_.radius);
    }
  }

  const Pen& pen_;
  EdgeWriter& writer_;
};

}  // namespace

void outline_stroke(const Path& path, const Stroke& stroke, const Transform& to_pixels, EdgeWriter& writer) {
  const Pen pen(stroke, to_pixels);
  if (pen.radius * pen.stretch == 0) return;
  Stroker stroker(pen, writer);
  trace_spines(path, pen, writer, [&](std::span<const Rib> ribs, bool closed) { stroker.outline(ribs, closed); });
}

}  // namespace isobit::paths
