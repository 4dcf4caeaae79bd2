#include "expression/convert.hpp"

#include <fmt/format.h>

#include <array>
#include <limits>

#include "isobit/creation.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"

namespace isobit::cli {
namespace {

[[noreturn]] void throw_wrong_kind(const Value& value, std::string_view what, std::string_view expected) {
  throw ValueError(fmt::format("{} must be {}, not {}", what, expected, describe(value)));
}

bool is_unsigned(DType dtype) { return dtype_name(dtype).starts_with("uint"); }

void check_range(const Number& number, DType dtype) {
  if (!number.is_integer() || is_floating(dtype) || dtype == DType::boolean) return;
  const Integer count = Integer{1} << (8 * item_size(dtype));
  const Integer lowest = is_unsigned(dtype) ? 0 : -count / 2;
  if (number.whole() < lowest || number.whole() >= lowest + count) {
    throw ValueError(fmt::format("{} is out of range for {}", number.whole_text(), dtype_name(dtype)));
  }
}

/// Gathers the numbers and arrays of nested lists in host memory.
class ListReader {
 public:
  ListReader(const Value& root, std::string_view what) : what_(what) { shape_ = collect(root); }

  [[nodiscard]] Array to_array(std::optional<DType> requested, const Device& device) const {
    const DType dtype = requested ? *requested : common_dtype();
    std::vector<std::byte> bytes;
    for (const Value* leaf : leaves_) {
      if (const auto* number = leaf->as<Number>()) {
        append_number(bytes, *number, dtype);
      } else {
        append_array(bytes, std::get<Array>(leaf->content), dtype);
      }
    }
    return from_bytes(bytes, shape_, dtype, device);
  }

 private:
  Shape collect(const Value& value) {
    if (const auto* sequence = value.as<Sequence>()) {
      Shape shape;
      for (const Value& item : sequence->items) {
        Shape item_shape = collect(item);
        if (&item != &sequence->items.front() && item_shape != shape) {
          throw ShapeError(fmt::format("{} is ragged: the items of a list must all have one shape", what_));
        }
        shape = std::move(item_shape);
      }
      shape.insert(shape.begin(), std::ssize(sequence->items));
      if (shape.size() > max_axes) throw ShapeError(fmt::format("{} is over the limit of {} axes", what_, max_axes));
      return shape;
    }
    const auto* array = value.as<Array>();
    if (array == nullptr && !value.is<Number>()) throw_wrong_kind(value, what_, "made of numbers or arrays");
    // A lazy array can be far larger than host memory.
    constexpr std::int64_t most_elements = std::int64_t{1} << 27;
    count_ += array != nullptr ? array->size() : 1;
    if (count_ > most_elements) throw ValueError(fmt::format("{} is over a list's limit of 2^27 elements", what_));
    leaves_.push_back(&value);
    return array != nullptr ? array->shape() : Shape{};
  }

  [[nodiscard]] DType common_dtype() const {
    DType common = leaves_.empty() ? DType::f64 : DType::boolean;
    for (const Value* leaf : leaves_) {
      const auto* number = leaf->as<Number>();
      common = promote_types(common,
                             number != nullptr ? number->to_scalar().dtype() : std::get<Array>(leaf->content).dtype());
    }
    return common;
  }

  static void append_array(std::vector<std::byte>& bytes, const Array& array, DType dtype) {
    astype(array, dtype).read_chunks([&](std::span<const std::byte> chunk) {
      bytes.insert(bytes.end(), chunk.begin(), chunk.end());
    });
  }

  static void append_number(std::vector<std::byte>& bytes, const Number& number, DType dtype) {
    // The first bytes of a little-endian integer are its narrower forms.
    const auto append = [&](auto value) {
      const auto kept = std::as_bytes(std::span(&value, 1)).first(item_size(dtype));
      bytes.insert(bytes.end(), kept.begin(), kept.end());
    };
    check_range(number, dtype);
    if (dtype == DType::f64) {
      append(number.to_double());
    } else if (dtype == DType::f32) {
      append(number.to_float());
    } else if (is_floating(dtype) && number.is_integer() && number.fits_scalar()) {
      // Through f64, an integer of over 53 bits would round twice.
      append_array(bytes, full({}, number.to_scalar(), dtype, Device::cpu()), dtype);
    } else if (number.is_real() || is_floating(dtype) || dtype == DType::boolean) {
      append_array(bytes, from_host(std::array{number.to_double()}, Device::cpu()), dtype);
    } else {
      append(number.whole());
    }
  }

  std::string_view what_;
  std::vector<const Value*> leaves_;
  std::int64_t count_ = 0;
  Shape shape_;
};

template <class Convert>
auto to_list(const Value& value, std::string_view what, Convert convert) {
  const auto* sequence = value.as<Sequence>();
  if (sequence == nullptr) return std::vector(1, convert(value, what));
  std::vector<decltype(convert(value, what))> list;
  list.reserve(sequence->items.size());
  for (const Value& item : sequence->items) list.push_back(convert(item, fmt::format("each item of {}", what)));
  return list;
}

template <class T>
T to_bounded_integer(const Value& value, std::string_view what) {
  if (!value.is<Number>() && !value.is<Array>()) throw_wrong_kind(value, what, "an integer");
  const Number number = to_number(value, what);
  if (!number.is_integer()) throw_wrong_kind(value, what, "an integer");
  if (number.whole() < std::numeric_limits<T>::min() || number.whole() > std::numeric_limits<T>::max()) {
    throw ValueError(fmt::format("{} is out of range: {}", what, number.whole_text()));
  }
  return static_cast<T>(number.whole());
}

}  // namespace

Array to_array(const Value& value, std::string_view what, const Device& device, std::optional<DType> dtype) {
  if (const auto* array = value.as<Array>()) return dtype ? astype(*array, *dtype) : *array;
  if (!value.is<Number>() && !value.is<Sequence>()) throw_wrong_kind(value, what, "an array, a number or a list");
  return ListReader(value, what).to_array(dtype, device);
}

Number to_number(const Value& value, std::string_view what) {
  if (const auto* number = value.as<Number>()) return *number;
  const auto* array = value.as<Array>();
  if (array == nullptr || array->ndim() != 0) throw_wrong_kind(value, what, "a single number");
  if (array->dtype() == DType::boolean) return Number::boolean(array->item<bool>());
  if (array->dtype() == DType::u64) return Number::integer(array->item<std::uint64_t>());
  if (!is_floating(array->dtype())) return Number::integer(astype(*array, DType::i64).item<std::int64_t>());
  // On the CPU, since the device may lack f64.
  return Number::real(astype(array->to(Device::cpu()), DType::f64).item<double>());
}

std::int64_t to_integer(const Value& value, std::string_view what) {
  return to_bounded_integer<std::int64_t>(value, what);
}

int to_axis(const Value& value, std::string_view what) { return to_bounded_integer<int>(value, what); }
Shape to_shape(const Value& value, std::string_view what) { return to_list(value, what, to_integer); }
std::vector<int> to_axes(const Value& value, std::string_view what) { return to_list(value, what, to_axis); }

bool to_boolean(const Value& value, std::string_view what) {
  const auto* number = value.as<Number>();
  if (number == nullptr || number->is_real()) throw_wrong_kind(value, what, "True or False");
  return number->whole() != 0;
}

DType to_dtype(const Value& value, std::string_view what) {
  if (const auto* dtype = value.as<DType>()) return *dtype;
  const auto* name = value.as<std::string>();
  if (const std::optional<DType> dtype = name != nullptr ? find_dtype(*name) : std::nullopt) return *dtype;
  throw_wrong_kind(value, what, "a type such as float32");
}

std::optional<DType> find_dtype(std::string_view name) {
  if (name == "float" || name == "double") return DType::f64;
  if (name == "int") return DType::i64;
  if (name == "bool_") return DType::boolean;
  return dtype_from_name(name);
}

const std::vector<DType>& known_dtypes() {
  static const std::vector<DType> dtypes = [] {
    std::vector<DType> found{DType::boolean};
    for (const std::string_view kind : {"int", "uint", "float", "bfloat"}) {
      for (const int bits : {8, 16, 32, 64}) {
        if (const auto dtype = dtype_from_name(fmt::format("{}{}", kind, bits))) found.push_back(*dtype);
      }
    }
    return found;
  }();
  return dtypes;
}

bool is_floating(DType dtype) { return dtype_name(dtype).find("float") != std::string_view::npos; }

}  // namespace isobit::cli
