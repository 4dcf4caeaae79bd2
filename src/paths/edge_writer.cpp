#include "paths/edge_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "isobit/error.hpp"

namespace isobit::paths {
namespace {

Point swapped(Point point) { return {point.y, point.x}; }

/// Passes on the line to `to`, with y held between `low` and `high`: where it crosses either, and then its end.
template <class Next>
void clamp_line(Point from, Point to, double low, double high, const Next& next) {
  const auto [upper, lower] = from.y < to.y ? std::pair(from, to) : std::pair(to, from);
  for (const double bound : {from.y < to.y ? low : high, from.y < to.y ? high : low}) {
    if (upper.y >= bound || lower.y <= bound) continue;
    // From the nearer end, which loses least when the other is far away.
    const Point near = bound - upper.y <= lower.y - bound ? upper : lower;
    next({near.x + (lower.x - upper.x) * ((bound - near.y) / (lower.y - upper.y)), bound});
  }
  next({to.x, std::clamp(to.y, low, high)});
}

// NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative.
std::int32_t to_fixed(double pixels) { return static_cast<std::int32_t>(pixels * IB_PIXEL_SIDE + 0.5); }

}  // namespace

void PointBudget::settle(double expected) {
  const std::int64_t total = spent_ += std::exchange(owed_, 0);
  only_counts_ = total > most_kept_ && most_kept_ < limit_;
  // A mere count cuts long strokes, and so has a few caps too many.
  const std::int64_t allowed = limit_ + (only_counts_ ? limit_ / 256 : 0);
  if (static_cast<double>(total) + expected <= static_cast<double>(allowed)) return;
  throw ValueError(fmt::format("draw: the scene's curves, strokes and dashes come to more than {} points", limit_));
}

void EdgeWriter::throw_too_far(double x, double y) {
  throw ValueError(
      fmt::format("draw: a transformed point, ({}, {}), is not within {} pixels of the picture", x, y, farthest));
}

void EdgeWriter::keep(Point point) {
  if (outline_.empty()) {
    first_ = last_ = point;
    last_within_rows_ = {point.x, std::clamp(point.y, window_.low.y, window_.high.y)};
  }
  const auto inside = [&](Point p) {
    return p.x >= window_.low.x && p.x <= window_.high.x && p.y >= window_.low.y && p.y <= window_.high.y;
  };
  if (inside(point) && inside(last_)) {
    add_inside(last_within_rows_ = point);
  } else {
    clamp_line(last_, point, window_.low.y, window_.high.y, [&](Point next) { add_within_rows(next); });
  }
  last_ = point;
}

void EdgeWriter::add_within_rows(Point point) {
  clamp_line(swapped(std::exchange(last_within_rows_, point)), swapped(point), window_.low.x, window_.high.x,
             [&](Point next) { add_inside({next.y, std::clamp(next.x, window_.low.y, window_.high.y)}); });
}

void EdgeWriter::add_inside(Point point) { add_vertex({to_fixed(point.x), to_fixed(point.y)}); }

inline void EdgeWriter::add_vertex(Vertex next) {
  // Points on one row or column make one edge, so that what is moved to the border costs little.
  if (outline_.size() >= 2) {
    const Vertex last = outline_.back();
    const Vertex before = outline_[outline_.size() - 2];
    if ((before.x == last.x && last.x == next.x) || (before.y == last.y && last.y == next.y)) outline_.pop_back();
  }
  if (outline_.empty() || outline_.back() != next) outline_.push_back(next);
}

void EdgeWriter::snap_to_pixels() {
  // The pixels whose centres are not beyond a coordinate.
  const auto pixels_to = [](std::int64_t fixed) {
    return static_cast<std::int32_t>((fixed + IB_PIXEL_SIDE / 2) >> IB_PIXEL_SHIFT);
  };
  const std::vector<Vertex> smooth = std::exchange(outline_, {});
  for (std::size_t k = 1; k < smooth.size(); ++k) {
    const bool falls = smooth[k - 1].y <= smooth[k].y;
    const Vertex top = smooth[falls ? k - 1 : k];
    const Vertex bottom = smooth[falls ? k : k - 1];
    const std::int32_t last = pixels_to(smooth[k].y);
    for (std::int32_t y = pixels_to(smooth[k - 1].y); y != last;) {
      const std::int32_t next = top.x == bottom.x ? last : y + (falls ? 1 : -1);
      const std::int64_t down = std::min(y, next) * IB_PIXEL_SIDE + IB_PIXEL_SIDE / 2 - top.y;
      const std::int32_t x = pixels_to(top.x + (bottom.x - top.x) * down / (bottom.y - top.y));
      for (const std::int32_t end : {std::exchange(y, next), next}) {
        budget_.spend();
        add_vertex({x * IB_PIXEL_SIDE, end * IB_PIXEL_SIDE});
      }
    }
  }
  if (!outline_.empty()) add_vertex(outline_.front());
}

void EdgeWriter::close() {
  if (outline_.empty()) return;
  add(first_);
  if (budget_.only_counts()) outline_.clear();
  if (!antialiased_) snap_to_pixels();
  // The last vertex is the first again, and fewer than three others enclose nothing.
  for (std::size_t k = 1; k < outline_.size() && outline_.size() > 3; ++k) {
    const bool falls = outline_[k - 1].y <= outline_[k].y;
    const Vertex top = outline_[falls ? k - 1 : k];
    const Vertex bottom = outline_[falls ? k : k - 1];
    const std::int64_t slope =
        top.y == bottom.y ? 0 : (bottom.x - top.x) * (std::int64_t{1} << IB_SLOPE_SHIFT) / (bottom.y - top.y);
    edges_.push_back({top.x, top.y, bottom.x, bottom.y, slope, falls ? 1 : -1, 0});
  }
  outline_.clear();
}

}  // namespace isobit::paths
