#include "diagnose/displays/layout.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "isobit/error.hpp"

namespace isobit::diagnose {
namespace {

bool is_sideways(const Crtc& crtc) {
  return (crtc.rotation & (vendor::randr_turned_left | vendor::randr_turned_right)) != 0;
}

bool share_rows(const Crtc& a, const Crtc& b) { return a.y < b.y + b.height && b.y < a.y + a.height; }
bool share_columns(const Crtc& a, const Crtc& b) { return a.x < b.x + b.width && b.x < a.x + a.width; }

class Planner {
 public:
  Planner(const Screen& screen, const OutputChange& change)
      : screen_(screen), change_(change), output_(find_output(screen, change.output)) {
    plan_.output = output_.id;
    plan_.layout = screen.layout;
  }

  Plan plan() {
    if (!change_.on && change_.mode) throw ValueError("an output that is turned off takes no mode");
    if (change_.on) {
      turn_on();
    } else if (is_on(output_)) {
      turn_off();
    }
    if (plan_.layout == screen_.layout) return {};
    fit_screen();
    describe();
    return std::move(plan_);
  }

 private:
  static const Output& find_output(const Screen& screen, const std::string& name) {
    std::vector<std::string_view> names;
    for (const Output& output : screen.outputs) {
      if (output.name == name) return output;
      names.emplace_back(output.name);
    }
    throw ValueError(fmt::format("the X server has no output '{}'; it has {}", name, fmt::join(names, ", ")));
  }

  [[nodiscard]] bool is_on(const Output& output) const {
    return output.crtc != 0 && screen_.layout.crtcs.at(output.crtc).mode != 0;
  }

  [[nodiscard]] const Timing& timing_of(XId mode) const {
    return mode == Plan::new_mode_id ? plan_.new_mode->timing : screen_.modes.at(mode).timing;
  }

  void turn_off() {
    const bool another_is_lit = std::ranges::any_of(screen_.outputs, [&](const Output& other) {
      return other.id != output_.id && is_on(other) && other.connection != vendor::randr_disconnected;
    });
    const bool another_is_on =
        std::ranges::count_if(screen_.outputs, [&](const Output& any) { return is_on(any); }) > 1;
    if (!another_is_lit && !(another_is_on && output_.connection == vendor::randr_disconnected)) {
      throw ValueError(fmt::format("{} is the last output that is on; turn on another first", output_.name));
    }
    Crtc& crtc = plan_.layout.crtcs.at(output_.crtc);
    std::erase(crtc.outputs, output_.id);
    if (!crtc.outputs.empty()) return;
    resize(crtc, 0, 0);
    crtc = {};
  }

  void turn_on() {
    if (is_on(output_) && !change_.mode) return;
    if (!change_.mode && output_.modes.empty()) {
      throw ValueError(fmt::format("{} offers no mode, as when nothing is connected to it; name a mode", output_.name));
    }
    const XId mode = change_.mode ? choose_mode(*change_.mode) : output_.modes.front();
    const Timing& timing = timing_of(mode);
    if (!is_on(output_)) {
      const int right_edge = extent().width;
      free_crtc() = {
          mode, right_edge, 0, timing.horizontal.visible, timing.vertical.visible, vendor::randr_upright, {output_.id}};
      return;
    }
    Crtc& crtc = plan_.layout.crtcs.at(output_.crtc);
    // In proportion, which keeps any scaling.
    const auto scaled = [](int shown, const Timing::Axis& from, const Timing::Axis& to) {
      return static_cast<int>(std::ceil(static_cast<double>(shown) * to.visible / std::max(from.visible, 1)));
    };
    const Timing& old = timing_of(crtc.mode);
    const auto across = is_sideways(crtc) ? &Timing::vertical : &Timing::horizontal;
    const auto down = is_sideways(crtc) ? &Timing::horizontal : &Timing::vertical;
    resize(crtc, scaled(crtc.width, old.*across, timing.*across), scaled(crtc.height, old.*down, timing.*down));
    crtc.mode = mode;
  }

  Crtc& free_crtc() {
    for (const XId id : output_.possible_crtcs) {
      if (Crtc& crtc = plan_.layout.crtcs.at(id); crtc.mode == 0) return crtc;
    }
    throw ValueError(fmt::format("the card cannot drive {} as well; turn off another output first", output_.name));
  }

  [[nodiscard]] XId offered_mode(const DisplayMode& wanted) const {
    // Near enough to take 60 for 59.94.
    double least_error = 0.5;
    XId best = 0;
    for (const XId id : output_.modes) {
      const DisplayMode mode = timing_of(id).mode();
      if (mode.width != wanted.width || mode.height != wanted.height || mode.interlaced) continue;
      const double error = wanted.refresh_hz ? std::abs(mode.refresh_hz.value_or(0) - *wanted.refresh_hz) : 0;
      if (error < least_error) std::tie(best, least_error) = std::pair(id, error);
    }
    return best;
  }

  XId choose_mode(const DisplayMode& wanted) {
    if (const XId offered = change_.reduced_blanking ? 0 : offered_mode(wanted)) return offered;
    const double rate = wanted.refresh_hz.value_or(60);
    const Timing timing = cvt_timing(wanted.width, wanted.height, rate, change_.reduced_blanking);
    std::string name =
        fmt::format("{}x{}{}_{:.2f}", wanted.width, wanted.height, change_.reduced_blanking ? "R" : "", rate);
    for (const XId id : output_.modes) {
      if (timing_of(id) == timing) return id;
    }
    // The server refuses a second mode of one name.
    for (;; name += '+') {
      const auto same_name =
          std::ranges::find_if(screen_.modes, [&](const auto& mode) { return mode.second.name == name; });
      if (same_name == screen_.modes.end()) break;
      if (same_name->second.timing == timing) return plan_.mode_to_offer = same_name->first;
    }
    plan_.new_mode = {name, timing};
    return plan_.mode_to_offer = Plan::new_mode_id;
  }

  /// Moves the neighbours to the right and below, so that neither a gap nor an overlap appears.
  void resize(Crtc& crtc, int width, int height) {
    const bool is_mirrored = std::ranges::any_of(plan_.layout.crtcs, [&](const auto& entry) {
      return &entry.second != &crtc && share_rows(crtc, entry.second) && share_columns(crtc, entry.second);
    });
    const auto shift = [&](int change) { return is_mirrored ? std::max(change, 0) : change; };
    for (auto& [id, other] : plan_.layout.crtcs) {
      if (&other == &crtc || other.mode == 0) continue;
      if (other.x >= crtc.x + crtc.width && share_rows(crtc, other)) {
        other.x += shift(width - crtc.width);
      } else if (other.y >= crtc.y + crtc.height && share_columns(crtc, other)) {
        other.y += shift(height - crtc.height);
      }
    }
    crtc.width = width;
    crtc.height = height;
  }

  [[nodiscard]] ScreenSize extent() const {
    ScreenSize size;
    for (const auto& [id, crtc] : plan_.layout.crtcs) {
      if (crtc.mode != 0)
        size = {std::max(size.width, crtc.x + crtc.width), std::max(size.height, crtc.y + crtc.height)};
    }
    return size;
  }

  void fit_screen() {
    for (const auto position : {&Crtc::x, &Crtc::y}) {
      int least = std::numeric_limits<int>::max();
      for (const auto& [id, crtc] : plan_.layout.crtcs)
        least = std::min(least, crtc.mode == 0 ? least : crtc.*position);
      for (auto& [id, crtc] : plan_.layout.crtcs) crtc.*position -= crtc.mode == 0 ? 0 : least;
    }
    const ScreenSize size = extent();
    if (size.width > screen_.most.width || size.height > screen_.most.height) {
      throw ValueError(fmt::format("the screen would be {}x{}, and the X server allows {}x{}", size.width, size.height,
                                   screen_.most.width, screen_.most.height));
    }
    plan_.layout.size = {std::max(size.width, screen_.least.width), std::max(size.height, screen_.least.height)};
  }

  void describe() {
    std::vector<std::string>& steps = plan_.steps;
    if (const auto& mode = plan_.new_mode) {
      steps.push_back(fmt::format("create mode {}: {}", mode->name, mode->timing.modeline()));
    }
    if (!change_.on) steps.push_back(fmt::format("turn off {}", output_.name));
    for (const Output& output : screen_.outputs) {
      for (const auto& [id, crtc] : plan_.layout.crtcs) {
        const Crtc& before = screen_.layout.crtcs.at(id);
        if (std::ranges::count(crtc.outputs, output.id) == 0) continue;
        if (crtc.mode != before.mode) {
          const DisplayMode mode = timing_of(crtc.mode).mode();
          steps.push_back(fmt::format("set {} to {}x{}@{:.2f} at +{}+{}", output.name, mode.width, mode.height,
                                      mode.refresh_hz.value_or(0), crtc.x, crtc.y));
        } else if (crtc.x != before.x || crtc.y != before.y) {
          steps.push_back(fmt::format("move {} to +{}+{}", output.name, crtc.x, crtc.y));
        }
      }
    }
    if (const ScreenSize size = plan_.layout.size; size != screen_.layout.size) {
      steps.push_back(fmt::format("resize the screen to {}x{}", size.width, size.height));
    }
  }

  const Screen& screen_;
  const OutputChange& change_;
  const Output& output_;
  Plan plan_;
};

}  // namespace

Plan plan_change(const Screen& screen, const OutputChange& change) { return Planner(screen, change).plan(); }

}  // namespace isobit::diagnose
