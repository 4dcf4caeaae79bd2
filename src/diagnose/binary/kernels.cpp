#include "diagnose/binary/kernels.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "diagnose/binary/cubin.hpp"
#include "diagnose/binary/decompress.hpp"
#include "isobit/error.hpp"

namespace isobit {
namespace {

using diagnose::StoredImage;

std::vector<StoredImage> chosen_cubins(std::vector<StoredImage> module, std::optional<int> capability) {
  std::erase_if(module, [&](const StoredImage& image) {
    const GpuCode alone{.format = {}, .images = {}, .modules = {{{image.target}, 1}}, .not_checked = {}};
    return image.target.kind != GpuTarget::Kind::cubin ||
           (capability && fit_on_nvidia(alone, {.capability = *capability}).native == 0);
  });
  if (!capability || module.empty()) return module;
  // The closest architecture, and there the most specific code.
  return {std::ranges::max(module, {}, [](const StoredImage& image) {
    return std::tuple(image.target.architecture, image.target.suffix == "a", image.target.suffix == "f");
  })};
}

/// Each back-reference in a symbol can double the length of its name, and the demangler sets no limit.
bool is_safe_to_demangle(std::string_view symbol) {
  constexpr int most_references = 30;
  int references = 0;
  for (std::size_t at = 0; at < symbol.size(); ++at) {
    if (symbol[at] != 'S' && symbol[at] != 'T') continue;
    const std::size_t end = symbol.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", at + 1);
    if (end < symbol.size() && end <= at + 3 && symbol[end] == '_') ++references;
  }
  return symbol.starts_with("_Z") && references <= most_references;
}

std::string demangled(const std::string& symbol) {
  if (!is_safe_to_demangle(symbol)) return symbol;
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                    std::free);
  return name ? name.get() : symbol;
}

}  // namespace

std::vector<CompiledKernel> diagnose::kernels_in(const Bytes& file, std::optional<int> capability) {
  std::vector<CompiledKernel> kernels;
  visit_gpu_modules(file, [&](const std::vector<StoredImage>& module) {
    for (const StoredImage& image : chosen_cubins(module, capability)) {
      const auto compression = image.target.compression;
      const ElfFile cubin(compression == GpuTarget::Compression::none
                              ? image.stored
                              : Bytes::in_memory(decompress(image.stored, compression, image.size)));
      for (CompiledKernel& kernel : cubin_kernels(cubin)) {
        kernel.target = image.target;
        kernels.push_back(std::move(kernel));
      }
    }
  });
  return kernels;
}

std::vector<CompiledKernel> read_kernels(const std::filesystem::path& file, std::optional<int> capability) {
  try {
    std::vector<CompiledKernel> kernels = diagnose::kernels_in(diagnose::Bytes::open(file.string()), capability);
    for (CompiledKernel& kernel : kernels) kernel.name = demangled(kernel.symbol);
    return kernels;
  } catch (const Error& error) {
    throw IoError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace isobit
