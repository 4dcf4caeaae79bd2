#pragma once

#include <string>
#include <string_view>

#include "base/shape.hpp"
#include "io/byte_source.hpp"
#include "isobit/dtype.hpp"

namespace isobit {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

struct NpyHeader {
  DType dtype = DType::f64;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

/// Reads up to the first element. On return the shape is valid and `source` is long enough for it.
NpyHeader read_npy_header(ByteSource& source);

/// Everything before the first element of a row-major, little-endian file.
std::string format_npy_header(DType dtype, const Shape& shape);

}  // namespace isobit
