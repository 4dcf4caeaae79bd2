#include "diagnose/binary/fatbin.hpp"

#include <fmt/format.h>

#include "isobit/error.hpp"

namespace isobit::diagnose {
namespace {

constexpr std::string_view magic = "\x50\xed\x55\xba";
constexpr std::uint64_t container_header_size = 16;
constexpr std::uint64_t least_entry_header_size = 64;
constexpr std::size_t most_entries = 1 << 16;
constexpr std::uint32_t largest_architecture = 9999;

enum EntryFlag : std::uint32_t { lz4 = 0x2000, zstd = 0x8000, one_architecture = 0x100000, one_family = 0x200000 };

std::optional<GpuTarget::Kind> kind_of(std::uint16_t code) {
  switch (code) {
    case 1: return GpuTarget::Kind::ptx;
    case 2: return GpuTarget::Kind::cubin;
    case 8: return GpuTarget::Kind::lto_ir;
    default: return std::nullopt;
  }
}

StoredImage image_from(const Fields& entry, GpuTarget::Kind kind, const Bytes& payload) {
  if (entry.u32(28) > largest_architecture) {
    throw IoError(fmt::format("damaged: a fatbin entry is for architecture {}", entry.u32(28)));
  }
  const std::uint64_t flags = entry.u64(40);
  GpuTarget target{.kind = kind, .architecture = static_cast<int>(entry.u32(28))};
  if ((flags & one_family) != 0) target.suffix = 'f';
  if ((flags & one_architecture) != 0) target.suffix = 'a';
  if (kind == GpuTarget::Kind::ptx) target.ptx_version = 10 * entry.u16(26) + entry.u16(24);
  if ((flags & (lz4 | zstd)) == 0) return {target, payload, payload.size()};
  target.compression = (flags & zstd) != 0 ? GpuTarget::Compression::zstd : GpuTarget::Compression::lz4;
  return {target, payload.slice(0, entry.u32(16), "a fatbin entry's compressed code"), entry.u64(56)};
}

std::vector<StoredImage> read_entries(const Bytes& entries, std::vector<std::string>& not_checked) {
  std::vector<StoredImage> images;
  for (std::uint64_t offset = 0, count = 0; offset < entries.size(); ++count) {
    const std::string record = entries.read(offset, least_entry_header_size, "a fatbin entry");
    const Fields entry(record);
    const std::uint32_t header_size = entry.u32(4);
    if (header_size < least_entry_header_size) {
      throw IoError(fmt::format("damaged: a fatbin entry has a header of {} bytes", header_size));
    }
    if (count == most_entries) throw IoError("damaged: a fatbin has too many entries");
    const Bytes payload = entries.slice(offset + header_size, entry.u64(8), "a fatbin entry's code");
    offset += header_size + payload.size();
    if (const auto kind = kind_of(entry.u16(0))) {
      images.push_back(image_from(entry, *kind, payload));
    } else {
      not_checked.push_back(fmt::format("fatbin entries of kind {}, which we do not know", entry.u16(0)));
    }
  }
  return images;
}

}  // namespace

bool is_fatbin(const Bytes& file) { return file.read_up_to(0, magic.size()) == magic; }

void visit_fatbins(const Bytes& bytes, const ModuleVisitor& visit, std::vector<std::string>& not_checked) {
  for (std::uint64_t offset = 0; (offset = bytes.skip_zeros(offset)) < bytes.size();) {
    const std::string record = bytes.read(offset, container_header_size, "a fatbin's header");
    const Fields header(record);
    if (!record.starts_with(magic) || header.u16(6) < container_header_size) {
      throw IoError(fmt::format("damaged: there is no fatbin at offset {} of the GPU code", offset));
    }
    const Bytes entries = bytes.slice(offset + header.u16(6), header.u64(8), "a fatbin");
    offset += header.u16(6) + entries.size();
    if (header.u16(4) != 1) {
      not_checked.push_back(fmt::format("fatbins of version {}, which we do not know", header.u16(4)));
    } else if (const std::vector<StoredImage> images = read_entries(entries, not_checked); !images.empty()) {
      visit(images);
    }
  }
}

}  // namespace isobit::diagnose
