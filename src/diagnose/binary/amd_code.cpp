#include "diagnose/binary/amd_code.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "diagnose/binary/decompress.hpp"
#include "isobit/error.hpp"

namespace isobit::diagnose {
namespace {

constexpr std::string_view bundle_magic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view compressed_magic = "CCOB";
constexpr std::uint64_t longest_directory = 1 << 16;

/// By the low byte of the ELF flags, from 0x20 on.
constexpr std::uint32_t first_processor = 0x20;
constexpr std::array<std::string_view, 64> processors{"600",
                                                      "601",
                                                      "700",
                                                      "701",
                                                      "702",
                                                      "703",
                                                      "704",
                                                      "",  // 0x20
                                                      "801",
                                                      "802",
                                                      "803",
                                                      "810",
                                                      "900",
                                                      "902",
                                                      "904",
                                                      "906",  // 0x28
                                                      "908",
                                                      "909",
                                                      "90c",
                                                      "1010",
                                                      "1011",
                                                      "1012",
                                                      "1030",
                                                      "1031",  // 0x30
                                                      "1032",
                                                      "1033",
                                                      "602",
                                                      "705",
                                                      "805",
                                                      "1035",
                                                      "1034",
                                                      "90a",  // 0x38
                                                      "940",
                                                      "1100",
                                                      "1013",
                                                      "1150",
                                                      "1103",
                                                      "1036",
                                                      "1101",
                                                      "1102",  // 0x40
                                                      "1200",
                                                      "",
                                                      "1151",
                                                      "941",
                                                      "942",
                                                      "",
                                                      "1201",
                                                      "950",  // 0x48
                                                      "",
                                                      "9-generic",
                                                      "10-1-generic",
                                                      "10-3-generic",
                                                      "11-generic",
                                                      "1152",
                                                      "",
                                                      "",  // 0x50
                                                      "1153",
                                                      "12-generic",
                                                      "",
                                                      "",
                                                      "",
                                                      "",
                                                      "",
                                                      "9-4-generic"};

/// For a name such as "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+". Nothing for the host's entry.
std::optional<GpuTarget> target_of_entry(std::string_view name, GpuTarget::Kind kind) {
  if (name.ends_with("amdgcnspirv")) return GpuTarget{.kind = GpuTarget::Kind::amd_ir, .amd_target = "amdgcnspirv"};
  const std::size_t dash = name.find("-gfx");
  if (dash == std::string_view::npos) return std::nullopt;
  return GpuTarget{.kind = kind, .amd_target = std::string(name.substr(dash + 1))};
}

struct Bundle {
  std::vector<StoredImage> images;
  std::uint64_t size = 0;
};

/// `start` is the first part of a bundle of at most `available` bytes. Images get their sizes, but no content.
Bundle read_directory(const Bytes& start, std::uint64_t available, std::vector<std::string>& not_checked) {
  constexpr std::string_view what = "a HIP bundle's directory";
  const std::string head = start.read(0, bundle_magic.size() + 8, what);
  if (!head.starts_with(bundle_magic)) throw IoError("damaged: the GPU code holds something other than a HIP bundle");
  Bundle bundle;
  std::uint64_t at = head.size();
  for (std::uint64_t left = Fields(head).u64(bundle_magic.size()); left > 0; --left) {
    const std::string record = start.read(at, 24, what);
    const Fields entry(record);
    const std::string name = start.read(at + record.size(), entry.u64(16), what);
    at += record.size() + name.size();
    const std::uint64_t offset = entry.u64(0);
    const std::uint64_t size = entry.u64(8);
    if (offset > available || size > available - offset) {
      throw IoError("truncated or damaged: a code object lies outside its HIP bundle");
    }
    bundle.size = std::max(bundle.size, offset + size);
    if (const auto target = target_of_entry(name, GpuTarget::Kind::amd_code)) {
      bundle.images.push_back({*target, Bytes::in_memory({}), size});
    } else if (!name.starts_with("host-")) {
      not_checked.push_back(fmt::format("bundle entries for {}", name));
    }
  }
  bundle.size = std::max(bundle.size, at);
  return bundle;
}

Bundle read_compressed(const Bytes& rest, std::vector<std::string>& not_checked) {
  constexpr std::string_view what = "a compressed HIP bundle";
  const std::string record = rest.read(0, 32, what);
  const Fields header(record);
  const std::uint16_t version = header.u16(4);
  if (version < 1 || version > 3 || header.u16(6) > 1) {
    not_checked.push_back(fmt::format("HIP bundles compressed in version {}, method {}", version, header.u16(6)));
    return {{}, rest.size()};
  }
  const std::size_t width = version == 3 ? 8 : 4;
  const std::size_t content_size_at = version == 1 ? 8 : 8 + width;
  const std::size_t header_size = content_size_at + width + 8;
  const std::uint64_t size = version == 1 ? rest.size() : header.at(8, width);
  if (version == 1) not_checked.emplace_back("any HIP bundles after the first, whose header does not give its length");
  const Bytes stored = rest.slice(header_size, size - header_size, what);
  const auto compression = header.u16(6) == 0 ? GpuTarget::Compression::zlib : GpuTarget::Compression::zstd;
  try {
    const Bytes start = Bytes::in_memory(decompress(stored, compression, longest_directory));
    Bundle bundle = read_directory(start, header.at(content_size_at, width), not_checked);
    for (StoredImage& image : bundle.images) image.target.compression = compression;
    bundle.size = size;
    return bundle;
  } catch (const DeviceError& error) {
    not_checked.push_back(fmt::format("compressed HIP bundles: {}", error.what()));
    return {{}, size};
  }
}

}  // namespace

GpuTarget amd_code_target(const ElfFile& code_object) {
  const ElfHeader& header = code_object.header();
  const std::uint32_t index = (header.flags & 0xff) - first_processor;
  std::string name = index < processors.size() && !processors[index].empty()
                         ? fmt::format("gfx{}", processors[index])
                         : fmt::format("amdgpu-{:#x}", header.flags & 0xff);
  // From code object version 4 on, two bits each: unsupported, either, off, on.
  if (header.abi_version >= 2) {
    for (const auto& [feature, shift] : {std::pair("sramecc", 10), std::pair("xnack", 8)}) {
      const std::uint32_t setting = header.flags >> shift & 3;
      if (setting >= 2) name += fmt::format(":{}{}", feature, setting == 3 ? '+' : '-');
    }
  }
  return {.kind = GpuTarget::Kind::amd_code, .amd_target = name};
}

std::optional<GpuTarget> offload_section_target(std::string_view section_name) {
  if (!section_name.starts_with(bundle_magic)) return std::nullopt;
  return target_of_entry(section_name, GpuTarget::Kind::amd_ir);
}

bool is_offload_bundle(const Bytes& file) {
  const std::string start = file.read_up_to(0, bundle_magic.size());
  return start == bundle_magic || start.starts_with(compressed_magic);
}

void visit_offload_bundles(const Bytes& bytes, const ModuleVisitor& visit, std::vector<std::string>& not_checked) {
  for (std::uint64_t offset = 0; (offset = bytes.skip_zeros(offset)) < bytes.size();) {
    const Bytes rest = bytes.slice(offset, bytes.size() - offset, "a HIP bundle");
    const Bytes start = rest.slice(0, std::min(rest.size(), longest_directory), "a HIP bundle");
    const Bundle bundle = rest.read_up_to(0, compressed_magic.size()) == compressed_magic
                              ? read_compressed(rest, not_checked)
                              : read_directory(start, rest.size(), not_checked);
    if (!bundle.images.empty()) visit(bundle.images);
    offset += bundle.size;
  }
}

}  // namespace isobit::diagnose
