// Containers, and the services around the driver.

#include <algorithm>

#include "base/environment.hpp"
#include "diagnose/doctor/machine.hpp"
#include "diagnose/doctor/probes/probe.hpp"

namespace isobit::doctor {
namespace {

std::string container_marker(const Probe& probe) {
  for (const std::string path : {"/.dockerenv", "/run/.containerenv", "/.singularity.d"}) {
    if (probe.exists(path) == true) return path + " shows that this is a container";
  }
  if (probe.root.is_live()) {
    for (const std::string name : {"KUBERNETES_SERVICE_HOST", "ENROOT_PID"}) {
      if (!environment_variable(name.c_str()).empty()) return name + " shows that this is a container";
    }
  }
  const std::string groups = *probe.root.read("/proc/1/cgroup");
  const bool contained = contains(groups, "/docker/") || contains(groups, "kubepods") || contains(groups, "/lxc/");
  return contained ? "/proc/1/cgroup shows that this is a container" : "";
}

Checked has_container_toolkit(const Probe& probe) {
  if (contains(*probe.root.read("/etc/docker/daemon.json"), "nvidia")) return true;
  for (const char* folder : {"/etc/cdi", "/var/run/cdi", "/run/cdi"}) {
    if (contains(join(probe.names_in(folder)), "nvidia")) return true;
  }
  return std::max({probe.any_exists(probe.places_of_command("nvidia-ctk")),
                   probe.any_exists(probe.places_of_command("nvidia-container-runtime-hook")),
                   probe.exists("/etc/nvidia-container-runtime")});
}

}  // namespace

void probe_containers(const Probe& probe) {
  Containers& containers = probe.facts.containers;
  containers.marker = container_marker(probe);
  containers.docker =
      probe.any_exists({"/usr/bin/dockerd", "/usr/sbin/dockerd", "/usr/bin/docker", "/etc/docker/daemon.json"});
  if (containers.docker == true) containers.nvidia_toolkit = has_container_toolkit(probe);
}

void probe_fabric_manager(const Probe& probe) {
  if (has_nvidia_gpu(probe.facts) != true) return;
  FabricManager& manager = probe.facts.fabric_manager;
  manager.installed =
      probe.any_exists({"/usr/bin/nv-fabricmanager", "/usr/lib/systemd/system/nvidia-fabricmanager.service",
                        "/lib/systemd/system/nvidia-fabricmanager.service"});
  const bool has_switch =
      std::ranges::count(probe.facts.pci.value_or(std::vector<PciDevice>()), 0x0680, &PciDevice::kind) > 0 ||
      find_node(probe.facts, "/dev/nvidia-nvswitch0") != nullptr;
  if (manager.installed != true && !has_switch) return;
  for (const std::string& name : probe.names_in("/proc")) {
    if (!is_digit(name.front())) continue;
    // The kernel keeps 15 characters of a name.
    if (probe.root.read_line("/proc/" + name + "/comm")->starts_with("nv-fabricmanage")) manager.running = true;
    // With hidepid, other users' processes are not listed at all.
    if (name == "1" || !probe.root.is_live()) manager.running = manager.running.value_or(false);
  }
}

}  // namespace isobit::doctor
