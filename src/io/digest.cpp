#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/hash.hpp"
#include "io/read_pieces.hpp"
#include "isobit/io.hpp"

namespace isobit {

// People store digests, so these bytes must never change.
std::string digest(const Array& array, const Progress& progress) {
  Hasher hasher;
  hasher.update(fmt::format("{}:{}\n", dtype_name(array.dtype()), fmt::join(array.shape(), ",")));
  read_pieces(array, [&](std::span<const std::byte> piece) { hasher.update(piece); }, progress);
  return hasher.hex();
}

}  // namespace isobit
