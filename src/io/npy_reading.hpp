#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace isobit {

/// Throws `IoError`, saying what the file is instead, unless these first bytes may be those of a .npy or .npz file.
void require_npy_or_npz(std::string_view signature);

/// Reverses each `width` bytes.
void swap_byte_order(std::span<std::byte> bytes, std::size_t width);

}  // namespace isobit
