#include "isobit/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/shape.hpp"
#include "isobit/error.hpp"
#include "isobit/print.hpp"
#include "isobit/views.hpp"
#include "verify/encoding.hpp"

namespace isobit {
namespace {

/// Bounds the host memory that a comparison takes.
constexpr std::int64_t piece_elements = 1 << 20;

void fetch(const Array& flat, std::int64_t start, std::vector<std::byte>& bytes) {
  const Array piece = slice(flat, {Slice{.start = start, .stop = start + piece_elements}});
  bytes.resize(byte_count(piece.shape(), piece.dtype()));
  piece.to_bytes(bytes, piece.dtype());
}

std::string element_text(std::uint64_t bits, DType dtype) {
  return to_string(from_bytes(std::as_bytes(std::span(&bits, 1)).first(item_size(dtype)), {}, dtype, Device::cpu()));
}

std::vector<std::int64_t> coordinates(std::int64_t position, const Shape& shape) {
  std::vector<std::int64_t> result(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) result[axis] = position % shape[axis];
  return result;
}

}  // namespace

Comparison compare_bits(const Array& a, const Array& b) {
  const DType dtype = a.dtype();
  if (dtype != b.dtype()) {
    throw ValueError(fmt::format("compare_bits: the types {} and {} differ", dtype_name(dtype), dtype_name(b.dtype())));
  }
  if (a.shape() != b.shape()) {
    throw ShapeError(
        fmt::format("compare_bits: the shapes {} and {} differ", shape_text(a.shape()), shape_text(b.shape())));
  }
  const Encoding encoding(dtype);
  const std::size_t bytes = item_size(dtype);
  const Array flat_a = reshape(a, {a.size()});
  const Array flat_b = reshape(b, {b.size()});
  std::vector<std::byte> piece_a;
  std::vector<std::byte> piece_b;
  Comparison result;
  for (std::int64_t start = 0; start < a.size(); start += piece_elements) {
    fetch(flat_a, start, piece_a);
    fetch(flat_b, start, piece_b);
    if (std::memcmp(piece_a.data(), piece_b.data(), piece_a.size()) == 0) continue;
    for (std::size_t at = 0; at < piece_a.size(); at += bytes) {
      std::uint64_t x = 0;
      std::uint64_t y = 0;
      std::memcpy(&x, &piece_a[at], bytes);
      std::memcpy(&y, &piece_b[at], bytes);
      if (x == y) continue;
      if (result.differing++ == 0) {
        result.first = {coordinates(start + static_cast<std::int64_t>(at / bytes), a.shape()), element_text(x, dtype),
                        element_text(y, dtype), x, y};
      }
      if (encoding.is_nan(x) != encoding.is_nan(y)) {
        ++result.nan_mismatches;
      } else if (!encoding.is_nan(x)) {
        result.max_ulps = std::max(result.max_ulps, encoding.steps_between(x, y));
      }
    }
  }
  return result;
}

}  // namespace isobit
