// Ways into and out of arrays. What computes on them is in the registry.

#include "call.hpp"
#include "isobit/error.hpp"

namespace isobit::python {

void add_array_functions(nb::module_& m) {
  define(m, "from_bytes", from_bytes);
  define(m, "to_device", [](const Array& array, const Device& device) { return array.to(device); });
  define(m, "asarray", [](const Array& array) { return array; });
  define(m, "evaluate", [](const std::vector<Array>& arrays) {
    eval(arrays);
    return arrays;
  });
  define(m, "read_into", [](const Array& array, std::span<std::byte> destination) {
    array.to_bytes(destination, array.dtype());
    return Value();
  });
  define(m, "bfloat16_bits", [](const Array& array) {
    if (array.dtype() != DType::bf16) throw ValueError("bfloat16_bits: the array is of another type");
    MemoryView view = lend(copy(array));
    view.dtype = DType::u16;
    return borrow(view);
  });
  define(m, "promote_types", [](DType a, DType b) { return dtype_name(promote_types(a, b)); });
  define(m, "parse_key", [](std::string_view text) { return Key::parse(text).seed(); });
}

}  // namespace isobit::python
