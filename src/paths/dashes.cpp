#include <algorithm>
#include <numeric>
#include <utility>

#include "paths/spine.hpp"

namespace isobit::paths {
namespace {

/// A place in a pattern of dashes and gaps. A pattern of odd length swaps the two each time round.
class Pattern {
 public:
  Pattern(const Stroke& stroke, PointBudget& budget) : lengths_(stroke.dashes), budget_(budget), left_(lengths_[0]) {
    period_ = std::accumulate(lengths_.begin(), lengths_.end(), 0.0) * (lengths_.size() % 2 == 0 ? 1 : 2);
    const double rounds = std::floor(stroke.dash_offset / period_);
    double skipped = stroke.dash_offset - (rounds == 0 ? 0 : rounds * period_);
    // An offset so large that rounding has lost its place in the pattern.
    if (!(skipped < period_)) skipped = 0;
    while (skipped > 0 && skipped >= left_) {
      skipped -= left_;
      next();
    }
    left_ -= std::max(skipped, 0.0);
  }

  [[nodiscard]] double period() const { return period_; }
  [[nodiscard]] bool draws() const { return step_ % 2 == 0; }
  /// What is left of this dash or gap.
  [[nodiscard]] double left() const { return left_; }
  void advance(double distance) { left_ -= distance; }

  void next() {
    budget_.spend();
    left_ = lengths_[++step_ % lengths_.size()];
  }

 private:
  const std::vector<double>& lengths_;
  PointBudget& budget_;
  double period_ = 0;
  std::size_t step_ = 0;
  double left_;
};

Rib rib_between(const Rib& from, const Rib& to, double fraction) {
  const Point heading = from.heading + (to.heading - from.heading) * fraction;
  return {from.at + (to.at - from.at) * fraction, heading == Point{} ? to.heading : unit(heading)};
}

}  // namespace

double length_of(std::span<const Rib> ribs) {
  double total = 0;
  for (std::size_t k = 1; k < ribs.size(); ++k) total += length(ribs[k].at - ribs[k - 1].at);
  return total;
}

void cut_into_dashes(std::span<const Rib> ribs, bool closed, const Stroke& stroke, PointBudget& budget,
                     const SpineVisitor& visit) {
  Pattern pattern(stroke, budget);
  budget.settle(length_of(ribs) / pattern.period());

  // On a closed spine the first dash waits for the last, which may run into it.
  bool holds_back = closed && pattern.draws();
  std::vector<Rib> first;
  std::vector<Rib> dash;
  if (pattern.draws()) dash.push_back(ribs[0]);
  for (std::size_t k = 1; k < ribs.size(); ++k) {
    const double distance = ribs[k].link == Rib::Link::sweep ? length(ribs[k].at - ribs[k - 1].at) : 0;
    double done = 0;
    // A dash that ends just at a corner stops before it, and one that starts there begins after it.
    while (distance > 0 && (pattern.draws() ? pattern.left() <= distance - done : pattern.left() < distance - done)) {
      done += pattern.left();
      dash.push_back(rib_between(ribs[k - 1], ribs[k], std::min(done / distance, 1.0)));
      if (pattern.draws()) {
        if (!std::exchange(holds_back, false)) {
          visit(dash, false);
        } else {
          first = dash;
        }
        dash.clear();
      }
      pattern.next();
    }
    pattern.advance(std::max(distance - done, 0.0));
    if (pattern.draws()) dash.push_back(ribs[k]);
  }

  if (holds_back) {
    visit(ribs, true);
    return;
  }
  dash.insert(dash.end(), first.begin() + (dash.empty() || first.empty() ? 0 : 1), first.end());
  if (!dash.empty()) visit(dash, false);
}

}  // namespace isobit::paths
