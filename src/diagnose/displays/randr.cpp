#include "diagnose/displays/randr.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "base/environment.hpp"
#include "isobit/error.hpp"

namespace isobit::diagnose {
namespace {

constexpr const char* only_listing =
    "this is a Wayland session, where only listing works; change outputs in the desktop's settings, or with its own "
    "tool (wlr-randr, kscreen-doctor, gdctl)";

thread_local int first_error = 0;

/// Xlib's own handler would end the process.
class ErrorTrap {
 public:
  explicit ErrorTrap(const vendor::X11Api& api) : api_(api), previous_(api.XSetErrorHandler(remember)) {
    first_error = 0;
  }
  ~ErrorTrap() { api_.XSetErrorHandler(previous_); }
  ErrorTrap(const ErrorTrap&) = delete;
  ErrorTrap& operator=(const ErrorTrap&) = delete;

 private:
  static int remember(void*, vendor::XError* error) {
    if (first_error == 0) first_error = error->code;
    return 0;
  }

  const vendor::X11Api& api_;
  vendor::XErrorCallback previous_;
};

const vendor::X11Api& api_for_session() {
  if (!environment_variable("WAYLAND_DISPLAY").empty() || environment_variable("XDG_SESSION_TYPE") == "wayland") {
    throw DeviceError(only_listing);
  }
  if (environment_variable("DISPLAY").empty()) throw DeviceError("there is no X server to ask: DISPLAY is not set");
  return vendor::x11_api();
}

template <class T>
std::unique_ptr<T, void (*)(T*)> owned(T* reply, void (*release)(T*)) {
  if (reply == nullptr) throw DeviceError("the X server did not describe its outputs; they may just have changed");
  return {reply, release};
}

Timing timing_from(const vendor::RandrMode& mode) {
  const auto axis = [](auto... values) { return Timing::Axis{static_cast<int>(values)...}; };
  return {mode.clock_hz, axis(mode.width, mode.h_sync_start, mode.h_sync_end, mode.h_total),
          axis(mode.height, mode.v_sync_start, mode.v_sync_end, mode.v_total), mode.flags};
}

}  // namespace

Randr::Randr() : api_(api_for_session()), display_(api_.XOpenDisplay(nullptr), api_.XCloseDisplay) {
  if (!display_) {
    throw DeviceError(fmt::format("cannot connect to the X server '{}': it is not running, or refuses this user",
                                  environment_variable("DISPLAY")));
  }
  const auto has_extension = [&](const char* name) {
    int unused = 0;
    return api_.XQueryExtension(display(), name, &unused, &unused, &unused) != 0;
  };
  if (has_extension("XWAYLAND")) throw DeviceError(only_listing);
  std::pair<int, int> version;
  if (!has_extension("RANDR") || api_.XRRQueryVersion(display(), &version.first, &version.second) == 0 ||
      version < std::pair(1, 3)) {
    throw DeviceError("the X server lacks RandR 1.3");
  }
  window_ = api_.XDefaultRootWindow(display());
  // Only this form makes the server look for monitors that were plugged in.
  checked("list its outputs",
          [&] { owned(api_.XRRGetScreenResources(display(), window_), api_.XRRFreeScreenResources); });
}

void Randr::checked(std::string_view what, const std::function<void()>& requests) const {
  const ErrorTrap trap(api_);
  requests();
  api_.XSync(display(), 0);
  if (first_error == 0) return;
  std::array<char, 256> text{};
  api_.XGetErrorText(display(), first_error, text.data(), text.size());
  throw DeviceError(fmt::format("the X server refused to {}: {}", what, text.data()));
}

Randr::Resources Randr::resources() const {
  return owned(api_.XRRGetScreenResourcesCurrent(display(), window_), api_.XRRFreeScreenResources);
}

Layout Randr::read_layout(vendor::RandrResources& resources) const {
  Layout layout;
  XId root = 0;
  int position = 0;
  std::array<unsigned, 4> geometry{};
  api_.XGetGeometry(display(), window_, &root, &position, &position, &geometry[0], &geometry[1], &geometry[2],
                    &geometry[3]);
  layout.size = {static_cast<int>(geometry[0]), static_cast<int>(geometry[1])};
  for (const XId id : std::span(resources.crtcs, resources.crtc_count)) {
    const auto crtc = owned(api_.XRRGetCrtcInfo(display(), &resources, id), api_.XRRFreeCrtcInfo);
    layout.crtcs[id] = crtc->mode == 0 ? Crtc()
                                       : Crtc{crtc->mode,
                                              crtc->x,
                                              crtc->y,
                                              static_cast<int>(crtc->width),
                                              static_cast<int>(crtc->height),
                                              crtc->rotation,
                                              {crtc->outputs, crtc->outputs + crtc->output_count}};
  }
  return layout;
}

Screen Randr::read_screen() const {
  Screen screen;
  checked("list its outputs", [&] {
    const Resources all = resources();
    screen.layout = read_layout(*all);
    api_.XRRGetScreenSizeRange(display(), window_, &screen.least.width, &screen.least.height, &screen.most.width,
                               &screen.most.height);
    for (const vendor::RandrMode& mode : std::span(all->modes, all->mode_count)) {
      screen.modes[mode.id] = {std::string(mode.name, mode.name_length), timing_from(mode)};
    }
    for (const XId id : std::span(all->outputs, all->output_count)) {
      const auto output = owned(api_.XRRGetOutputInfo(display(), all.get(), id), api_.XRRFreeOutputInfo);
      screen.outputs.push_back({id,
                                std::string(output->name, output->name_length),
                                output->connection,
                                output->crtc,
                                {output->crtcs, output->crtcs + output->crtc_count},
                                {output->modes, output->modes + output->mode_count},
                                output->preferred_count});
    }
  });
  return screen;
}

std::string Randr::edid(XId output) const {
  std::string content;
  checked("give an EDID", [&] {
    const XId property = api_.XInternAtom(display(), "EDID", 1);
    if (property == 0) return;
    constexpr long most_words = 256 * 128 / 4;
    XId type = 0;
    int bits = 0;
    unsigned long count = 0;
    unsigned long left = 0;
    unsigned char* data = nullptr;
    api_.XRRGetOutputProperty(display(), output, property, 0, most_words, 0, 0, 0, &type, &bits, &count, &left, &data);
    const std::unique_ptr<void, int (*)(void*)> owner(data, api_.XFree);
    if (data != nullptr && bits == 8) content.assign(data, data + count);
  });
  return content;
}

void Randr::exclusively(const std::function<void()>& work) const {
  api_.XGrabServer(display());
  const auto release = [this](void* grabbed) {
    api_.XUngrabServer(grabbed);
    api_.XSync(grabbed, 0);
  };
  const std::unique_ptr<void, decltype(release)> grab(display(), release);
  work();
}

void Randr::set_size(ScreenSize size) const {
  // Xlib keeps the sizes from when we connected, and their ratio keeps the dots per inch.
  const int screen = api_.XDefaultScreen(display());
  const auto millimetres = [&](int pixels, auto old_pixels, auto old_millimetres) {
    const double pitch = static_cast<double>(old_millimetres(display(), screen)) / old_pixels(display(), screen);
    return std::max(1, static_cast<int>(std::lround(pixels * pitch)));
  };
  checked(fmt::format("resize the screen to {}x{}", size.width, size.height), [&] {
    api_.XRRSetScreenSize(display(), window_, size.width, size.height,
                          millimetres(size.width, api_.XDisplayWidth, api_.XDisplayWidthMM),
                          millimetres(size.height, api_.XDisplayHeight, api_.XDisplayHeightMM));
  });
}

void Randr::set_crtc(XId id, Crtc crtc) const {
  int status = 0;
  checked("set an output", [&] {
    status = api_.XRRSetCrtcConfig(display(), resources().get(), id, 0, crtc.x, crtc.y, crtc.mode,
                                   static_cast<unsigned short>(crtc.rotation), crtc.outputs.data(),
                                   static_cast<int>(crtc.outputs.size()));
  });
  if (status != 0)
    throw DeviceError("the X server could not set an output; the card or the cable may not carry the mode");
}

void Randr::set_layout(const Layout& layout) const {
  const Layout before = read_screen().layout;
  // Each output must lie on the screen at every moment. Growing first and shrinking last keeps the others lit.
  const ScreenSize both{std::max(before.size.width, layout.size.width),
                        std::max(before.size.height, layout.size.height)};
  if (both != before.size) set_size(both);
  for (const bool turning_off : {true, false}) {
    for (const auto& [id, crtc] : layout.crtcs) {
      const auto old = before.crtcs.find(id);
      if (old != before.crtcs.end() && old->second != crtc && (crtc.mode == 0) == turning_off) set_crtc(id, crtc);
    }
  }
  if (both != layout.size) set_size(layout.size);
}

XId Randr::create_mode(const NamedTiming& mode) const {
  std::string name = mode.name;
  const auto& [clock_hz, across, down, flags] = mode.timing;
  const auto whole = [](auto value) { return static_cast<unsigned>(value); };
  vendor::RandrMode request{.id = 0,
                            .width = whole(across.visible),
                            .height = whole(down.visible),
                            .clock_hz = clock_hz,
                            .h_sync_start = whole(across.sync_start),
                            .h_sync_end = whole(across.sync_end),
                            .h_total = whole(across.total),
                            .h_skew = 0,
                            .v_sync_start = whole(down.sync_start),
                            .v_sync_end = whole(down.sync_end),
                            .v_total = whole(down.total),
                            .name = name.data(),
                            .name_length = whole(name.size()),
                            .flags = flags};
  XId id = 0;
  checked("create mode " + name, [&] { id = api_.XRRCreateMode(display(), window_, &request); });
  return id;
}

void Randr::destroy_mode(XId mode) const {
  checked("remove the new mode", [&] { api_.XRRDestroyMode(display(), mode); });
}

void Randr::offer_mode(XId output, XId mode) const {
  checked("give the output a mode that its monitor does not list",
          [&] { api_.XRRAddOutputMode(display(), output, mode); });
}

void Randr::withdraw_mode(XId output, XId mode) const {
  checked("take the new mode from the output", [&] { api_.XRRDeleteOutputMode(display(), output, mode); });
}

}  // namespace isobit::diagnose
