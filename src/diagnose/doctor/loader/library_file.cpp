#include "diagnose/doctor/loader/library_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diagnose/binary/linking.hpp"
#include "diagnose/doctor/text.hpp"
#include "isobit/error.hpp"

namespace isobit::doctor {
namespace {

bool belongs_to_driver(std::string_view name) {
  return name.starts_with("libcuda.") || name.starts_with("libnvidia-") || name.starts_with("libnvcuvid.");
}

std::string version_of(const Root& root, const std::string& target) {
  constexpr int first_driver_branch = 100;
  const std::string name = file_name(target);
  std::string version = leading_version(after(name, ".so."));
  // WSL and Jetson call theirs libcuda.so.1.1.
  if (belongs_to_driver(name) && Version(version).parts[0] < first_driver_branch) return {};
  if (contains(version, ".")) return version;
  if (!name.starts_with("libcudnn")) return {};

  // Wheels hold only libcudnn.so.9, but they have the header.
  const std::string header = *root.read(folder_of(target) + "/../include/cudnn_version.h");
  if (defined_number(header, "CUDNN_MAJOR") != leading_int(version, -1)) return {};
  return fmt::format("{}.{}.{}", version, defined_number(header, "CUDNN_MINOR"),
                     defined_number(header, "CUDNN_PATCHLEVEL"));
}

/// A stub that was copied elsewhere: it offers cuInit, but has no means to reach the kernel or another library.
bool cannot_reach_kernel(const diagnose::ElfFile& elf) {
  constexpr std::uint64_t largest_stub = 1 << 20;
  if (elf.bytes().size() > largest_stub) return false;
  const std::vector<diagnose::DynamicSymbol> symbols = diagnose::read_dynamic_symbols(elf);
  const auto has = [&](std::string_view name) {
    return std::ranges::count(symbols, name, &diagnose::DynamicSymbol::name) > 0;
  };
  return has("cuInit") && !has("ioctl") && !has("dlopen") && !has("dlsym");
}

}  // namespace

diagnose::ElfFile open_elf(const Root& root, const std::string& path) {
  const auto host = root.host_path(path);
  if (!host) throw IoError(host.problem.substr(std::min(path.size() + 2, host.problem.size())));
  diagnose::Bytes bytes = diagnose::Bytes::open(*host);
  if (!diagnose::is_elf(bytes)) throw IoError(bytes.size() == 0 ? "the file is empty" : "not an ELF file");
  return diagnose::ElfFile(std::move(bytes));
}

std::optional<LibraryFile> examine_library(const Root& root, const std::string& path, const diagnose::ElfHeader& abi) {
  LibraryFile file;
  file.path = path;
  file.target = *root.resolve(path);
  file.size = static_cast<std::int64_t>(root.status(path)->size);
  file.version = version_of(root, file.target);
  const bool is_cuda = file_name(path).starts_with("libcuda.so");
  file.stub =
      file.version.empty() && (file_name(folder_of(file.target)) == "stubs" || file_name(folder_of(path)) == "stubs");
  file.compat = is_cuda && (contains(file.target, "/compat/") || contains(file.target, "/cuda-compat"));
  file.in_toolkit = file.target.starts_with("/usr/local/cuda") || file.target.starts_with("/opt/cuda") ||
                    contains(file.target, "-linux/lib/");
  try {
    const diagnose::ElfFile elf = open_elf(root, path);
    if (elf.header().bits != abi.bits || elf.header().machine != abi.machine) return std::nullopt;
    if (is_cuda && file.version.empty() && !contains(file.target, "/wsl/")) file.stub |= cannot_reach_kernel(elf);
  } catch (const IoError& error) {
    if (root.is_live()) file.problem = fmt::format("{}: {}", path, error.what());
  }
  return file;
}

int defined_number(std::string_view header, std::string_view name) {
  for (const std::string_view blank : {" ", "\t"}) {
    if (const int number = leading_int(after(header, fmt::format("#define {}{}", name, blank)))) return number;
  }
  return 0;
}

}  // namespace isobit::doctor
