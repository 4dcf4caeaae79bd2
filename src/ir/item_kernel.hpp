#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace isobit {

enum class ItemKernel : std::uint8_t {
#define IB_ITEM_KERNEL(name, ...) name,
#include "ir/item_kernels.def"
};

struct ItemKernelInfo {
  std::string_view name;
  std::size_t words;
  /// Dialect types, with commas between them.
  std::string_view buffer_types;
};

inline constexpr std::array item_kernels{
#define IB_ITEM_KERNEL(name, types, words, ...) ItemKernelInfo{#name, words, #__VA_ARGS__},
#include "ir/item_kernels.def"
};

}  // namespace isobit
