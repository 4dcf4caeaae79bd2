#pragma once

#include <cstdint>
#include <optional>

#include "isobit/array.hpp"
#include "isobit/scalar.hpp"

// These arrays take no memory until `eval` is called on them, whatever their size.

namespace isobit {

Array zeros(const Shape& shape, DType dtype = DType::f64, const Device& device = Device::preferred());
Array ones(const Shape& shape, DType dtype = DType::f64, const Device& device = Device::preferred());

/// Without `dtype`, the type is the scalar's own. An integer that the type cannot hold is an error.
Array full(const Shape& shape, Scalar value, std::optional<DType> dtype = std::nullopt,
           const Device& device = Device::preferred());

/// `start`, `start + step`, ... up to but without `stop`. Each value is the true one, rounded once. The type is
/// `i64` by default, or `f64` if an argument is a float.
Array arange(Scalar start, Scalar stop, Scalar step = 1, std::optional<DType> dtype = std::nullopt,
             const Device& device = Device::preferred());
Array arange(Scalar stop, std::optional<DType> dtype = std::nullopt, const Device& device = Device::preferred());

/// `num` evenly spaced values, which with `endpoint` end on `stop`. Each is the true one, rounded once: down, for an
/// integer type.
Array linspace(Scalar start, Scalar stop, std::int64_t num = 50, bool endpoint = true, DType dtype = DType::f64,
               const Device& device = Device::preferred());

}  // namespace isobit
