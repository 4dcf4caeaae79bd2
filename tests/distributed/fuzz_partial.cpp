// Whatever is accepted as a partial result is written back as it came, and can be merged and rounded.

#include <cstdlib>
#include <optional>
#include <tuple>

#include "base/shape.hpp"
#include "distributed/reseal.hpp"
#include "isobit/error.hpp"
#include "isobit/partial.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace isobit;
  const auto* first = reinterpret_cast<const std::byte*>(data);
  const std::vector<std::byte> bytes = test::resealed({first, first + size});
  std::optional<Partial> partial;
  try {
    partial = Partial::from_bytes(bytes);
  } catch (const ValueError&) {
    return 0;
  }
  if (partial->to_bytes() != bytes) std::abort();
  if (element_count(partial->shape()) > 1000 || partial->count() >= std::int64_t{1} << 59) return 0;
  const Partial twice = merge(*partial, *partial);
  std::ignore = std::tuple(twice.sum(), twice.nanmean());
  if (twice.has_squares()) std::ignore = std::tuple(twice.nanstd(1), twice.var(), twice.norm());
  return 0;
}
