#include "isobit/verify.hpp"
#include "base/advice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <stdexcept>
#include <thread>

#include "base/shape.hpp"
#include "base/thread_pool.hpp"
#include "isobit/error.hpp"
#include "verify/checks.hpp"

namespace isobit {
namespace {

using checks::Batch;
using checks::Check;

std::vector<Batch> all_batches() {
  checks::Batches batches;
  checks::add_all_checks(batches);
  checks::add_samples(batches);
  return std::move(batches.all);
}

std::string recorded_digest(std::string_view name) {
  static const std::map<std::string_view, std::string_view> digests{
#include "verify/digests.inc"
  };
  const auto found = digests.find(name);
  return found == digests.end() ? "" : std::string(found->second);
}

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

std::vector<Batch> chosen_batches(const Device& device, const std::vector<std::string>& areas) {
  const std::vector<std::string> known = verify_areas();
  for (const std::string& area : areas) {
    if (contains(known, area)) continue;
    throw ValueError(fmt::format("verify: there is no area '{}'; the areas are {}", area, fmt::join(known, ", ")));
  }
  std::vector<Batch> batches = all_batches();
  std::erase_if(batches, [&](const Batch& batch) {
    return (batch.needs_f64 && !device.info().has_f64) || (!areas.empty() && !contains(areas, batch.area));
  });
  return batches;
}

std::string form_of(const Array& array) {
  return fmt::format("{} with shape {}", dtype_name(array.dtype()), shape_text(array.shape()));
}

void run_batch(const Batch& batch, const Device& device, const Device& reference, std::vector<CheckResult>& results) {
  std::vector<Check> repeated;
  for (const Check& check : batch.run(device)) {
    CheckResult& result =
        results.emplace_back(CheckResult{batch.area, check.name, digest(check.result), recorded_digest(check.name)});
    if (result.passed() || device == reference || (batch.needs_f64 && !reference.info().has_f64)) continue;
    if (repeated.empty()) repeated = batch.run(reference);
    const auto twin = std::ranges::find(repeated, check.name, &Check::name);
    if (twin == repeated.end()) continue;
    if (form_of(check.result) == form_of(twin->result)) {
      result.first_difference = compare_bits(check.result, twin->result).first;
    } else {
      result.problem = fmt::format("the result is {}, but on {} it is {}", form_of(check.result), reference.name(),
                                   form_of(twin->result));
    }
  }
}

}  // namespace

std::vector<std::string> verify_areas() {
  std::vector<std::string> areas;
  for (const Batch& batch : all_batches()) {
    if (!contains(areas, batch.area)) areas.push_back(batch.area);
  }
  return areas;
}

std::vector<CheckResult> verify(const Device& device, const VerifyOptions& options) {
  const std::vector<Batch> batches = chosen_batches(device, options.areas);
  const Device reference = options.reference.value_or(Device::cpu());
  std::vector<std::vector<CheckResult>> of_batches(batches.size());
  std::atomic<std::size_t> done = 0;
  const std::thread::id caller = std::this_thread::get_id();
  const auto run = [&](std::int64_t k) {
    const NoAdvice quiet;
    const std::string& area = batches[k].area;
    const auto fail = [&](const std::exception& error) {
      // Throws if no later check could run.
      device.finish();
      const auto number = std::ranges::count(std::span(batches).first(k + 1), area, &Batch::area);
      of_batches[k].push_back({area, fmt::format("{}/batch {}", area, number), "", "", std::nullopt, error.what()});
    };
    // A wrong count or index from the device can make the host's side of an operation throw.
    try {
      run_batch(batches[k], device, reference, of_batches[k]);
    } catch (const Error& error) {
      fail(error);
    } catch (const std::logic_error& error) {
      fail(error);
    } catch (const std::bad_alloc& error) {
      fail(error);
    }
    const std::size_t finished = ++done;
    if (options.progress && finished < batches.size() && std::this_thread::get_id() == caller) {
      options.progress(finished, batches.size());
    }
  };
  // A GPU's time goes to compiling, which other cores can share.
  parallel_for(std::ssize(batches), device.info().is_gpu ? available_cpus() : 1, run);
  if (options.progress && !batches.empty()) options.progress(batches.size(), batches.size());
  std::vector<CheckResult> results;
  for (const std::vector<CheckResult>& some : of_batches) results.insert(results.end(), some.begin(), some.end());
  return results;
}

}  // namespace isobit
