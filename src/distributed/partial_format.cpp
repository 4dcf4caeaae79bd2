// The stored form of a partial result, which docs/distributed.md specifies.

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/dtype_traits.hpp"
#include "base/shape.hpp"
#include "distributed/partial_data.hpp"
#include "isobit/error.hpp"

namespace isobit {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are stored as they lie in memory");

using distributed::Totals;
using distributed::Window;
using Name = std::array<char, 8>;

constexpr Name magic{'\x89', 'I', 'B', 'P', '\r', '\n', '\x1a', '\n'};
constexpr std::uint32_t version = 1;

std::uint32_t checksum(std::span<const std::byte> bytes) {
  return static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

Name stored_name(DType dtype) {
  Name name{};
  dtype_name(dtype).copy(name.data(), name.size());
  return name;
}

[[noreturn]] void reject(std::string_view reason) {
  throw ValueError(fmt::format("cannot read a partial result: {}", reason));
}

class Reader {
 public:
  explicit Reader(std::span<const std::byte> bytes) : rest_(bytes) {}

  [[nodiscard]] bool is_done() const { return rest_.empty(); }

  template <class T>
  T one() {
    return several<T>(1, 1)[0];
  }

  template <class T>
  std::vector<T> several(std::size_t groups, std::size_t each) {
    if (groups == 0 || each == 0) return {};
    if (groups > rest_.size() / sizeof(T) / each) reject("it is cut short");
    std::vector<T> values(groups * each);
    std::memcpy(values.data(), rest_.data(), values.size() * sizeof(T));
    rest_ = rest_.subspan(values.size() * sizeof(T));
    return values;
  }

 private:
  std::span<const std::byte> rest_;
};

/// All that 2^60 elements can fill.
Window widest_window(const PartialData& data, int kind) {
  if (data.count == 0 || (kind == PartialData::squares && !data.has_squares)) return {};
  if (kind <= PartialData::squares) return {is_float(data.dtype) ? -68 : 0, 68};
  return {0, !is_float(data.dtype) ? 0 : kind == PartialData::nans ? 2 : 1};
}

Totals read_totals(Reader& reader, const PartialData& data, int kind) {
  const auto window = reader.one<Window>();
  const Window widest = widest_window(data, kind);
  if (window.first < widest.first || window.first > window.end || window.end > widest.end) {
    reject("a total is out of range");
  }
  const std::int64_t outputs = element_count(data.shape);
  Totals totals{window, reader.several<std::int32_t>(outputs, window.width())};
  if (used_window(totals.digits, window) != window) reject("a total has needless zeros");
  if (kind < PartialData::nans || window.width() == 0) return totals;
  const auto most = static_cast<std::uint64_t>(kind == PartialData::nans ? data.count : 1);
  for (std::int64_t output = 0; output < outputs; ++output) {
    if (totals.low_word(output) > most) reject("a count of NaN or infinities is out of range");
  }
  return totals;
}

PartialData read_content(Reader& reader) {
  PartialData data;
  const auto has_squares = reader.one<std::uint16_t>();
  const auto rank = reader.one<std::uint16_t>();
  const auto* dtype = std::ranges::find(all_dtypes, reader.one<Name>(), stored_name);
  if (has_squares > 1 || dtype == all_dtypes.end()) reject("its type is unknown");
  data.dtype = *dtype;
  data.has_squares = has_squares != 0;
  data.count = reader.one<std::int64_t>();
  if (data.count < 0 || data.count >= PartialData::count_limit) reject("its count is out of range");
  data.shape = reader.several<std::int64_t>(rank, 1);
  check_shape("cannot read a partial result", data.shape);
  for (int kind = 0; kind < PartialData::kinds; ++kind) data.totals[kind] = read_totals(reader, data, kind);
  return data;
}

}  // namespace

Partial Partial::from_bytes(std::span<const std::byte> bytes) {
  Reader reader(bytes);
  if (bytes.size() < sizeof magic || reader.one<Name>() != magic) reject("these bytes are something else");
  if (const auto found = reader.one<std::uint32_t>(); found != version) {
    reject(fmt::format("it is in version {} of the format, and this release reads version {}", found, version));
  }
  const auto stated_checksum = reader.one<std::uint32_t>();
  if (stated_checksum != checksum(bytes.subspan(16))) reject("it is damaged or cut short; the checksum does not match");
  PartialData data = read_content(reader);
  if (!reader.is_done()) reject("other bytes follow it");
  return make_partial(std::move(data));
}

std::vector<std::byte> Partial::to_bytes() const {
  std::vector<std::byte> bytes(16);
  const auto append = [&](const auto& values) {
    const auto more = std::as_bytes(std::span(values));
    bytes.resize(bytes.size() + more.size());
    std::ranges::copy(more, bytes.end() - std::ssize(more));
  };
  append(std::array{std::uint16_t{has_squares()}, static_cast<std::uint16_t>(shape().size())});
  append(stored_name(dtype()));
  append(std::array{count()});
  append(shape());
  for (const Totals& totals : data_->totals) {
    append(std::array{totals.window.first, totals.window.end});
    append(totals.digits);
  }
  const std::array words{version, checksum(std::span(bytes).subspan(16))};
  std::memcpy(bytes.data(), magic.data(), sizeof magic);
  std::memcpy(&bytes[sizeof magic], words.data(), sizeof words);
  return bytes;
}

}  // namespace isobit
