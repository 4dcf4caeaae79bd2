#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "isobit/reductions.hpp"

// Products and norms, composed of `matmul` and the exact reductions. docs/functions.md says what each does.

namespace isobit {

/// Operands are contracted in pairs, the one with the smallest result first, so the order depends on the shapes alone.
Array einsum(std::string_view subscripts, const std::vector<Array>& operands);
Array tensordot(const Array& a, const Array& b, const std::vector<int>& axes_of_a, const std::vector<int>& axes_of_b);
Array outer(const Array& a, const Array& b);
Array kron(const Array& a, const Array& b);
Array cross(const Array& a, const Array& b, int axis = -1);
Array trace(const Array& array, std::int64_t offset = 0, int first = 0, int second = 1);
Array matrix_power(const Array& a, std::int64_t exponent);

Array vector_norm(const Array& array, const Axes& axes = all_axes, bool keepdims = false, double order = 2);
/// Of the last two axes. `order` is 1 or infinity, or one of their negatives. `norm` gives Frobenius's.
Array matrix_norm(const Array& array, double order, bool keepdims = false);

}  // namespace isobit
