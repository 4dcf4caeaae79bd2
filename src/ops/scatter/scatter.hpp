#pragma once

#include <optional>

#include "isobit/array.hpp"
#include "runtime/memory_pool.hpp"

namespace isobit {

struct ScatteredRows;

enum class BinNumbers : std::uint8_t { unchecked, wrapping, in_range };

/// Sums `values`, which are not empty, into the row-major elements of a result of `shape`, which is not empty either.
/// `targets` broadcasts to `values` and holds i64 bin numbers or, with `edges`, keys. Gives nothing if a bin number is
/// out of range.
std::optional<Array> sum_into_bins(const Array& values, const Array& targets, const Shape& shape,
                                   BufferPtr edges = nullptr, const ScatteredRows* rows = nullptr,
                                   BinNumbers numbers = BinNumbers::unchecked);

/// `scatter_add` for i64 rows that are known to be from 0 to below `size`. It does not wait for the device.
Array sum_into_rows(const Array& values, const Array& rows, std::int64_t size);

}  // namespace isobit
