#include "paths/spine.hpp"

#include <limits>
#include <optional>

#include "paths/curves.hpp"

namespace isobit::paths {
namespace {

/// Whether two points differ by no more than rounding, as where relative coordinates return to their start. The
/// direction between them would be noise, and would show in the joins.
bool coincide(Point a, Point b) {
  const double size = std::max({std::abs(a.x), std::abs(a.y), std::abs(b.x), std::abs(b.y)});
  return std::max(std::abs(a.x - b.x), std::abs(a.y - b.y)) <= size * 0x1p-46;
}

/// The heading from `from` to the first of `points` that is somewhere else.
std::optional<Point> heading_to(Point from, std::initializer_list<Point> points) {
  for (const Point point : points) {
    if (!coincide(from, point)) return unit(point - from);
  }
  return std::nullopt;
}

class SpineBuilder {
 public:
  SpineBuilder(const Pen& pen, const EdgeWriter& writer, bool dashed, const SpineVisitor& visit)
      : pen_(pen),
        visit_(visit),
        budget_(writer.budget()),
        // Dashes depend on the length of what does not show.
        flattener_{pen.to_pixels, writer.size(),
                   dashed ? std::numeric_limits<double>::infinity() : pen.radius * pen.stretch + 1} {}

  void add_line(Point from, Point to) {
    if (const auto heading = heading_to(from, {to})) {
      add({from, *heading, Rib::Link::corner});
      add({to, *heading});
    }
  }

  void add_curve(const Cubic& curve) {
    const auto heading = heading_to(curve[0], {curve[1], curve[2], curve[3]});
    if (!heading) return;
    add({curve[0], *heading, Rib::Link::corner});
    flattener_.flatten(curve, [&](const Cubic& piece, bool shows) { add_flat(piece, shows, 0); });
  }

  /// Hands over the subpath, and starts the next.
  void finish(Point start, bool closed) {
    if (ribs_.empty()) {
      add({start, {1, 0}});
    } else if (closed) {
      add(ribs_.front());
    }
    visit_(ribs_, closed && ribs_.size() > 1);
    ribs_.clear();
  }

 private:
  void add(Rib rib) {
    budget_.spend();
    ribs_.push_back(rib);
    constexpr std::size_t most_ribs_in_a_count = 1 << 20;
    if (budget_.only_counts() && ribs_.size() > most_ribs_in_a_count) {
      visit_(ribs_, false);
      ribs_.assign(1, rib);
    }
  }

  /// A piece that is flat may still turn too far for a wide pen.
  void add_flat(const Cubic& piece, bool shows, int depth) {
    constexpr int deepest = 16;
    const auto back = heading_to(piece[3], {piece[2], piece[1], piece[0]});
    if (!back) {
      // Where rounding has swamped a curve, halving can give such pieces without end.
      budget_.spend();
      return;
    }
    const Point before = ribs_.back().heading;
    const Point after = -*back;
    const Point chord = piece[3] - piece[0];
    if (!shows || (dot(before, after) >= pen_.flat_turn && dot(before, chord) >= pen_.flat_turn * length(chord))) {
      add({piece[3], after});
      return;
    }
    const double legs = length(piece[1] - piece[0]) + length(piece[2] - piece[1]) + length(piece[3] - piece[2]);
    if (depth < deepest && legs * pen_.stretch > tolerance / 16) {
      for (const Cubic& half : cut_at(piece, 0.5)) add_flat(half, true, depth + 1);
    } else {
      add({piece[3], before});
      add({piece[3], after, Rib::Link::cusp});
    }
  }

  const Pen& pen_;
  const SpineVisitor& visit_;
  PointBudget& budget_;
  Flattener flattener_;
  std::vector<Rib> ribs_;
};

void follow_path(const Path& path, SpineBuilder builder) {
  const std::vector<Path::Verb>& verbs = path.verbs();
  const Point* next = path.points().data();
  Point start;
  for (std::size_t k = 0; k < verbs.size(); ++k) {
    switch (verbs[k]) {
      case Path::Verb::move: start = *next++; continue;
      case Path::Verb::close: builder.add_line(next[-1], start); break;
      case Path::Verb::line:
        builder.add_line(next[-1], next[0]);
        ++next;
        break;
      case Path::Verb::cubic:
        builder.add_curve({next[-1], next[0], next[1], next[2]});
        next += 3;
        break;
    }
    if (k + 1 == verbs.size() || verbs[k + 1] == Path::Verb::move) {
      builder.finish(start, verbs[k] == Path::Verb::close);
    }
  }
}

bool has_dashes(const Stroke& stroke) {
  return std::ranges::any_of(stroke.dashes, [](double dash) { return dash > 0; });
}

/// The pen's stroke, with dashes for the length that the path has where it is said to have `stated`.
Stroke in_own_units(const Path& path, const Pen& pen, const EdgeWriter& writer, double stated) {
  double total = 0;
  const SpineVisitor measure = [&](std::span<const Rib> ribs, bool) { total += length_of(ribs); };
  follow_path(path, {pen, writer, true, measure});
  // A little more, lest rounding start one more dash at the very end, whose caps would show.
  const double scale = total / std::max(stated, 1e-100) * (1 + 0x1p-32);
  Stroke stroke = pen.stroke;
  for (double& dash : stroke.dashes) dash *= scale;
  stroke.dash_offset *= scale;
  return stroke;
}

}  // namespace

Pen::Pen(const Stroke& its_stroke, const Transform& its_transform)
    : stroke(its_stroke),
      to_pixels(its_transform),
      radius(its_stroke.width / 2),
      stretch(largest_stretch(its_transform)),
      // An arc of angle t rises about r t^2 / 8 above its chord, and cos t is about 1 - t^2 / 2.
      flat_turn(1 - std::clamp(4 * tolerance / (radius * stretch), 0x1p-21, 0.05)) {}

void trace_spines(const Path& path, const Pen& pen, const EdgeWriter& writer, const SpineVisitor& visit) {
  if (!has_dashes(pen.stroke)) return follow_path(path, {pen, writer, false, visit});
  const Stroke stroke = pen.stroke.path_length ? in_own_units(path, pen, writer, *pen.stroke.path_length) : pen.stroke;
  const SpineVisitor visit_dashes = [&](std::span<const Rib> ribs, bool closed) {
    cut_into_dashes(ribs, closed, stroke, writer.budget(), visit);
  };
  follow_path(path, {pen, writer, true, has_dashes(stroke) ? visit_dashes : visit});
}

}  // namespace isobit::paths
