#include <memory>

#include "call.hpp"
#include "isobit/profile.hpp"

namespace isobit::python {
namespace {

const Profile& profile_of(const Handle& handle) { return *handle.as<std::shared_ptr<const Profile>>(); }

Value describe_row(const ProfileRow& row) {
  return tuple({profile_kind_name(row.kind), row.device, row.name, row.calls, row.seconds, row.longest_seconds,
                row.bytes, row.operations, row.operations_per_byte, row.share_of_bandwidth});
}

Value describe_span(const ProfileSpan& span) {
  return tuple({profile_kind_name(span.kind), span.device, span.name, span.track, span.start, span.seconds, span.bytes,
                span.operations});
}

Value describe_bandwidth(const ProfileBandwidth& one) { return tuple({one.device, one.bytes_per_second}); }

}  // namespace

void add_profile_functions(nb::module_& m) {
  define(m, "start_profiler", [](bool measure_bandwidth, std::int64_t max_spans) {
    return Handle{std::make_shared<Profiler>(ProfileOptions{measure_bandwidth, max_spans})};
  });
  define(m, "stop_profiler", [](const Handle& handle) {
    return Handle{std::make_shared<const Profile>(handle.as<std::shared_ptr<Profiler>>()->stop())};
  });
  define(m, "profile_summary", [](const Handle& handle) {
    const Profile& profile = profile_of(handle);
    return tuple({profile.seconds, each(profile.rows, describe_row), each(profile.bandwidths, describe_bandwidth),
                  profile.dropped_spans});
  });
  define(m, "profile_spans", [](const Handle& handle) { return each(profile_of(handle).spans, describe_span); });
  define(m, "profile_text", [](const Handle& handle) { return to_string(profile_of(handle)); });
  define(m, "save_trace", [](const Handle& handle, const std::filesystem::path& path) {
    save_trace(path, profile_of(handle));
    return Value();
  });
  // The range lasts until the result is dropped.
  define(m, "enter_range", [](std::string_view name) { return Handle{std::make_shared<ProfileRange>(name)}; });
}

}  // namespace isobit::python
