#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// Text compares by its bytes, which gives a wrong answer if it stands for numbers or dates: '$9' comes after '$10'.

namespace isobit::table {

/// Each relies on more than the one before it.
enum class OrderUse : std::uint8_t {
  sorting,
  extremes,    ///< A stray word may win.
  comparisons  ///< The other side may have more digits than any value.
};

/// Why the bytes of a column do not serve for a use, nor for those after it.
struct OrderFault {
  OrderUse first_use = OrderUse::sorting;
  /// Continues "it holds ...". Empty if there is no fault.
  std::string reason = {};
};

/// Whether at least half of these values are numbers or dates, going by a few of them, or most name months or days.
bool holds_quantities(std::span<const std::string_view> texts);

/// For the distinct values of a column that `holds_quantities`, in the order of their bytes.
OrderFault find_order_fault(std::span<const std::string> texts);

}  // namespace isobit::table
