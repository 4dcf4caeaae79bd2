#include <fmt/format.h>

#include <functional>

#include "diagnose/displays/layout.hpp"
#include "diagnose/displays/randr.hpp"
#include "isobit/displays.hpp"
#include "isobit/error.hpp"

namespace isobit {

using diagnose::XId;

struct DisplayServer::State {
  void apply(const OutputChange& change) {
    const diagnose::Screen screen = randr.read_screen();
    diagnose::Plan plan = diagnose::plan_change(screen, change);
    if (plan.steps.empty()) return;
    XId mode = plan.mode_to_offer;
    if (plan.new_mode) {
      mode = randr.create_mode(*plan.new_mode);
      undo.emplace_back([this, mode] { randr.destroy_mode(mode); });
      for (auto& [id, crtc] : plan.layout.crtcs) {
        if (crtc.mode == diagnose::Plan::new_mode_id) crtc.mode = mode;
      }
    }
    if (mode != 0) {
      randr.offer_mode(plan.output, mode);
      undo.emplace_back([this, mode, output = plan.output] { randr.withdraw_mode(output, mode); });
    }
    undo.emplace_back([this, layout = screen.layout] { randr.set_layout(layout); });
    randr.set_layout(plan.layout);
  }

  void revert() {
    for (; !undo.empty(); undo.pop_back()) undo.back()();
  }

  diagnose::Randr randr;
  std::vector<std::function<void()>> undo;
};

DisplayServer::DisplayServer() : state_(std::make_unique<State>()) {}

DisplayServer::~DisplayServer() {
  try {
    revert();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a caller who wants to know calls revert() first.
  }
}

std::vector<DisplayOutput> DisplayServer::outputs() const {
  const diagnose::Screen screen = state_->randr.read_screen();
  std::vector<DisplayOutput> outputs;
  for (const diagnose::Output& source : screen.outputs) {
    DisplayOutput& output = outputs.emplace_back();
    output.name = source.name;
    output.status = source.connection == vendor::randr_connected      ? "connected"
                    : source.connection == vendor::randr_disconnected ? "disconnected"
                                                                      : "unknown";
    output.edid = state_->randr.edid(source.id);
    const diagnose::Crtc crtc = source.crtc == 0 ? diagnose::Crtc() : screen.layout.crtcs.at(source.crtc);
    if (crtc.mode != 0) output.mode = screen.modes.at(crtc.mode).timing.mode();
    output.x = crtc.x;
    output.y = crtc.y;
    for (const XId id : source.modes) {
      DisplayMode& mode = output.modes.emplace_back(screen.modes.at(id).timing.mode());
      mode.preferred = std::ssize(output.modes) <= source.preferred_count;
      if (id == crtc.mode) output.mode = mode;
    }
  }
  return outputs;
}

std::vector<std::string> DisplayServer::plan(const OutputChange& change) const {
  return diagnose::plan_change(state_->randr.read_screen(), change).steps;
}

void DisplayServer::apply(const OutputChange& change) {
  try {
    state_->randr.exclusively([&] { state_->apply(change); });
  } catch (const DeviceError& error) {
    try {
      revert();
    } catch (const DeviceError& second) {
      throw DeviceError(fmt::format("{}. Going back failed too: {}", error.what(), second.what()));
    }
    throw DeviceError(fmt::format("{}. The outputs are as they were", error.what()));
  }
}

void DisplayServer::keep() { state_->undo.clear(); }

void DisplayServer::revert() {
  if (!state_->undo.empty()) state_->randr.exclusively([&] { state_->revert(); });
}

}  // namespace isobit
