#include "diagnose/doctor/slurm.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diagnose/doctor/machine.hpp"
#include "diagnose/doctor/mask.hpp"

namespace isobit::doctor {
namespace {

/// Slurm numbers GPUs in the order of their device files, which need not be the order on the bus.
std::vector<Gpu> named_by_slurm(const Facts& facts, const std::vector<Gpu>& all) {
  std::vector<Gpu> gpus;
  for (const std::string& text : split(variable(facts, slurm_gpu_variable(facts)), ",")) {
    const int id = leading_int(text, -1);
    if (id < 0) continue;
    if (const auto found = std::ranges::find(all, id, &Gpu::minor); found != all.end()) {
      gpus.push_back(*found);
    } else if (id < std::ssize(all) && all[id].minor < 0) {
      gpus.push_back(all[id]);
    }
  }
  return gpus;
}

std::string physical(const Gpu& gpu, const std::vector<Gpu>& all) {
  const auto index = std::ranges::find(all, gpu.address, &Gpu::address) - all.begin();
  Lines parts{gpu.address.empty() ? "a physical GPU" : fmt::format("physical GPU {}", index), gpu.model, gpu.uuid};
  if (!gpu.address.empty()) parts.push_back("bus id " + gpu.address);
  if (gpu.minor >= 0) parts.push_back(fmt::format("/dev/nvidia{}", gpu.minor));
  std::erase(parts, "");
  return join(parts);
}

}  // namespace

bool in_slurm_job(const Facts& facts) {
  return facts.environment.contains("SLURM_JOB_ID") || !slurm_gpu_variable(facts).empty();
}

std::string slurm_gpu_variable(const Facts& facts) {
  for (const char* name : {"SLURM_STEP_GPUS", "SLURM_JOB_GPUS"}) {
    if (!variable(facts, name).empty()) return name;
  }
  return {};
}

Lines describe_allocation(const Facts& facts) {
  const std::vector<Gpu> all = machine_gpus(facts);
  const std::vector<Gpu> reachable = reachable_gpus(facts);
  const std::vector<Gpu> named = named_by_slurm(facts, all);
  const std::string ids = slurm_gpu_variable(facts);
  const std::string mask_text = variable(facts, mask_variable);

  // A cgroup renumbers the job's GPUs from 0. Without the driver's word, a mask that differs from the ids shows one.
  std::vector<Gpu> numbered = reachable;
  const bool renumbered =
      !named.empty() && mask_text != variable(facts, ids) && read_mask(mask_text, named).stop == Mask::Stop::end;
  if (!cuda_works(facts) && reachable.size() == all.size() && renumbered) numbered = named;
  const bool constrained = numbered.size() < all.size();

  Lines lines;
  if (!ids.empty()) lines.push_back(fmt::format("{}={} counts within the whole node", ids, variable(facts, ids)));
  if (!all.empty()) {
    lines.push_back(constrained
                        ? fmt::format("the job sees {} of the node's {}, numbered from 0", numbered.size(),
                                      count_of(all.size(), "GPU"))
                        : fmt::format("the job is not confined: it sees the node's {}", count_of(all.size(), "GPU")));
  }
  for (const Gpu& gpu : constrained || named.empty() ? numbered : named) {
    lines.push_back(
        fmt::format("the job {} {}", constrained || !named.empty() ? "holds" : "can reach", physical(gpu, all)));
  }

  if (!facts.environment.contains(mask_variable)) return lines;
  const std::vector<Mask::Entry> entries = read_mask(mask_text, numbered).accepted;
  const std::vector<Gpu> in_use = sees_gpus(facts.cuda) ? selected_gpus(facts) : std::vector<Gpu>();
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Gpu* gpu = i < in_use.size() ? &in_use[i] : nullptr;
    if (gpu == nullptr && entries[i].gpu >= 0 && !numbered.empty()) gpu = &numbered.at(entries[i].gpu);
    lines.push_back(fmt::format("{} entry {} is CUDA device {}{}", mask_variable, in_quotes(entries[i].text), i,
                                gpu == nullptr ? "" : ": " + physical(*gpu, all)));
  }
  return lines;
}

}  // namespace isobit::doctor
