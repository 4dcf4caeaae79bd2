// CUDA toolkits and host compilers. Their versions come from files, since nothing on PATH is ever run.

#include <fmt/format.h>

#include <algorithm>

#include "diagnose/doctor/loader/library_file.hpp"
#include "diagnose/doctor/machine.hpp"
#include "diagnose/doctor/probes/probe.hpp"

namespace isobit::doctor {
namespace {

/// Where the toolkit, conda and Debian keep headers.
std::string header(const Probe& probe, const std::string& folder, std::string_view name) {
  for (const char* include : {"include", "targets/x86_64-linux/include", "targets/sbsa-linux/include"}) {
    if (const auto text = probe.root.read(fmt::format("{}/{}/{}", folder, include, name))) return *text;
  }
  return {};
}

std::string toolkit_version(const Probe& probe, const std::string& folder) {
  int number = defined_number(header(probe, folder, "cuda_runtime_api.h"), "CUDART_VERSION");
  if (number == 0) number = defined_number(header(probe, folder, "cuda.h"), "CUDA_VERSION");
  if (number > 0) return fmt::format("{}.{}", number / 1000, number % 1000 / 10);
  const std::string json = after(after(*probe.root.read(folder + "/version.json"), "\"version\""), "\"");
  for (const std::string& text :
       {json, after(*probe.root.read(folder + "/version.txt"), "CUDA Version"), after(file_name(folder), "cuda-")}) {
    if (contains(leading_version(text), ".")) return Version(text).release_text();
  }
  return {};
}

void add_toolkit(const Probe& probe, const std::string& nvcc, const std::string& origin) {
  constexpr std::size_t most_toolkits = 64;
  const auto target = probe.root.resolve(nvcc);
  if (!target || probe.root.status(nvcc)->kind != diagnose::FileStatus::Kind::file) return;
  const std::string folder = folder_of(folder_of(*target));
  std::vector<Toolkit>& toolkits = probe.facts.toolkits;
  if (file_name(*target) == "ccache" || toolkits.size() == most_toolkits) return;
  if (std::ranges::count(toolkits, folder, &Toolkit::folder) > 0) return;

  const std::string limits = header(probe, folder, "crt/host_config.h");
  Toolkit toolkit{origin,
                  nvcc,
                  folder,
                  toolkit_version(probe, folder),
                  leading_int(after(limits, "#if __GNUC__ >")),
                  std::max(leading_int(after(limits, "clang version must be less than"), 1), 1) - 1};
  if (toolkit.version.empty()) probe.skip("the toolkit of " + nvcc, "no file in " + folder + " gives its version");
  toolkits.push_back(std::move(toolkit));
}

/// From a name such as x86_64-linux-gnu-gcc-12, else from the only version under the compiler's prefix.
std::optional<Compiler> identify(const Probe& probe, const std::string& path) {
  const auto target = probe.root.resolve(path);
  if (!target) return std::nullopt;
  const std::string name = file_name(*target);
  Compiler compiler{path, contains(name, "clang"), 0};
  if (!compiler.is_clang && !contains(name, "gcc") && !contains(name, "g++") && !contains(name, "c++"))
    return std::nullopt;
  compiler.major = leading_int(name.substr(name.rfind('-') + 1));
  if (compiler.major > 0) return compiler;

  const std::string prefix = folder_of(folder_of(*target));
  Lines versions = probe.names_in(prefix + "/lib/clang");
  if (!compiler.is_clang) {
    versions.clear();
    for (const std::string& triple : probe.names_in(prefix + "/lib/gcc")) {
      const Lines more = probe.names_in(prefix + "/lib/gcc/" + triple);
      versions.insert(versions.end(), more.begin(), more.end());
    }
  }
  for (const std::string& version : versions) {
    if (compiler.major > 0 && leading_int(version) != compiler.major) return Compiler{path, compiler.is_clang, 0};
    compiler.major = leading_int(version);
  }
  return compiler;
}

void find_host_compiler(const Probe& probe) {
  std::string chosen = variable(probe.facts, "NVCC_CCBIN");
  if (chosen.empty()) chosen = variable(probe.facts, "CUDAHOSTCXX");
  Lines places =
      contains(chosen, "/") ? Lines{chosen + "/gcc", chosen} : probe.places_of_command(chosen.empty() ? "gcc" : chosen);
  if (chosen.empty()) {
    // nvcc looks in its own folders first, where Debian and many users put a link to an older compiler.
    const std::string& folder = probe.facts.toolkits.front().folder;
    if (folder == "/usr") places.insert(places.begin(), "/usr/lib/nvidia-cuda-toolkit/bin/gcc");
    if (folder != "/usr") places.insert(places.begin(), folder + "/bin/gcc");
  }
  for (const std::string& place : places) {
    const std::optional<Compiler> compiler = identify(probe, place);
    if (!compiler) continue;
    if (compiler->major > 0) {
      probe.facts.host_compiler = compiler;
    } else {
      probe.skip("the host compiler", "no file gives the version of " + place);
    }
    return;
  }
  probe.skip("the host compiler", fmt::format("{} is not on PATH", chosen.empty() ? "gcc" : chosen));
}

}  // namespace

void probe_toolkits(const Probe& probe) {
  // In the order in which a build finds them.
  add_toolkit(probe, variable(probe.facts, "CUDACXX"), "CUDACXX");
  for (const std::string& folder : split(variable(probe.facts, "PATH"), ":")) {
    if (folder.starts_with('/')) add_toolkit(probe, folder + "/nvcc", "PATH");
  }
  for (const std::string name : {"CUDA_HOME", "CUDA_PATH"}) {
    const std::string folder = variable(probe.facts, name);
    if (!folder.empty()) add_toolkit(probe, folder + "/bin/nvcc", name);
  }
  add_toolkit(probe, "/usr/local/cuda/bin/nvcc", "/usr/local/cuda");
  for (const std::string parent : {"/usr/local/", "/opt/"}) {
    for (const std::string& name : probe.names_in(parent)) {
      if (name.starts_with("cuda")) add_toolkit(probe, parent + name + "/bin/nvcc", "installed");
    }
  }
  if (probe.facts.toolkits.empty()) return;

  find_host_compiler(probe);
  for (const std::string& name : probe.names_in("/usr/bin")) {
    const int major = leading_int(after(name, "++-"));
    if (major > 0 && (name.starts_with("g++-") || name.starts_with("clang++-"))) {
      probe.facts.other_compilers.push_back({"/usr/bin/" + name, name.starts_with("clang"), major});
    }
  }
}

}  // namespace isobit::doctor
