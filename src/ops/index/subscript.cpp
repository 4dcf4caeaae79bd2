// NumPy's indexing by arrays and masks, as slices and one gather.

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/dtype_traits.hpp"
#include "core/node.hpp"
#include "core/rows.hpp"
#include "isobit/creation.hpp"
#include "isobit/error.hpp"
#include "isobit/indexing.hpp"
#include "ops/index/copy.hpp"
#include "ops/index/index_checks.hpp"
#include "ops/index/writing.hpp"

namespace isobit {
namespace {

using Subscripts = std::vector<Subscript>;

const Array* mask_in(const Subscript& item) {
  const auto* array = std::get_if<Array>(&item);
  if (array == nullptr || is_integer(array->dtype())) return nullptr;
  if (array->dtype() == DType::boolean) return array;
  throw IndexError(fmt::format("indices must be integers or booleans, but are {}", dtype_name(array->dtype())));
}

/// Beside an array, an integer is one too.
bool is_advanced(const Subscript& item) {
  return std::holds_alternative<Array>(item) || std::holds_alternative<std::int64_t>(item);
}

int axes_left_for_ellipsis(const Array& array, const Subscripts& subscripts) {
  int used = 0;
  int ellipses = 0;
  for (const Subscript& item : subscripts) {
    const Array* mask = mask_in(item);
    used += mask != nullptr ? mask->ndim() : int{is_advanced(item) || std::holds_alternative<Slice>(item)};
    ellipses += int{std::holds_alternative<Ellipsis>(item)};
  }
  if (ellipses > 1) throw IndexError("an index can hold only one ellipsis");
  if (used <= array.ndim()) return array.ndim() - used;
  throw IndexError(fmt::format("{} indices are too many for an array of shape {}", used, shape_text(array.shape())));
}

/// The view that the slices give, and an index array for each of its axes that has one.
struct Selection {
  Array view;
  std::map<int, Array> indices;
  /// Whether they are those of one mask, and so need no check.
  bool is_masked;
};

/// Makes one axis of those from `first` to before `end`.
Array merge_axes(const Array& array, std::ptrdiff_t first, std::ptrdiff_t end) {
  if (end - first < 2) return array;
  Shape shape = array.shape();
  shape[first] = element_count(Shape(shape.begin() + first, shape.begin() + end));
  shape.erase(shape.begin() + first + 1, shape.begin() + end);
  return reshape(array, shape);
}

Selection selection_of(const Array& array, const Subscripts& subscripts) {
  const int unused = axes_left_for_ellipsis(array, subscripts);
  std::vector<Index> basic;
  std::map<int, Array> indices;
  std::pair<std::ptrdiff_t, std::ptrdiff_t> merged;
  const auto add = [&](const Array& index, const Index& axis) {
    indices.emplace(static_cast<int>(basic.size()), index);
    basic.push_back(axis);
  };
  for (const Subscript& item : subscripts) {
    const Array* mask = mask_in(item);
    if (std::holds_alternative<Ellipsis>(item)) {
      basic.insert(basic.end(), unused, Slice{});
    } else if (!is_advanced(item)) {
      basic.push_back(basic_indices({item})->front());
    } else if (const auto* position = std::get_if<std::int64_t>(&item)) {
      add(full({}, *position, DType::i64, array.device()), Slice{});
    } else if (mask == nullptr) {
      add(std::get<Array>(item), Slice{});
    } else if (mask->ndim() == 0) {
      add(flatnonzero(*mask), NewAxis{});
    } else {
      const auto first =
          std::ranges::count_if(basic, [](const Index& axis) { return std::holds_alternative<Slice>(axis); });
      if (!std::equal(mask->shape().begin(), mask->shape().end(), array.shape().begin() + first)) {
        throw IndexError(fmt::format("a mask of shape {} does not fit shape {} from axis {} on",
                                     shape_text(mask->shape()), shape_text(array.shape()), first));
      }
      if (std::ranges::count_if(subscripts, is_advanced) == 1) {
        // Its axes merge into one, which spares the positions along each.
        const auto axis = static_cast<std::ptrdiff_t>(basic.size());
        merged = {axis, axis + mask->ndim()};
        add(flatnonzero(*mask), Slice{});
        basic.insert(basic.end(), mask->ndim() - 1, Slice{});
        continue;
      }
      for (const Array& index : nonzero(*mask)) add(index, Slice{});
    }
  }
  return {merge_axes(slice(array, basic), merged.first, merged.second), indices, merged.second > 0};
}

/// Takes along one axis at `place`, which runs through all the memory that the indexed axes span.
Array take_merged(const Selection& selection, int place) {
  const Array& view = selection.view;
  if (!is_stream(recipe_of(*view.node()).op)) eval(view);
  Recipe first = recipe_of(*view.node());
  Shape shape;
  std::vector<std::int64_t> strides;
  std::optional<Array> distances;
  std::optional<Array> all_fit;
  std::int64_t span = 1;
  for (int axis = 0; axis < view.ndim(); ++axis) {
    const std::int64_t length = view.shape()[axis];
    const std::int64_t stride = first.strides[axis];
    const auto found = selection.indices.find(axis);
    if (found == selection.indices.end()) {
      shape.push_back(length);
      strides.push_back(stride);
      continue;
    }
    const Array& index = found->second;
    check_same_device("take", view, index);
    const std::int64_t lowest = std::min<std::int64_t>(stride, 0) * (length - 1);
    const Array wide = reshape(wide_indices("take", index), index.shape());
    const Array resolved = where(wide < 0, wide + length, wide);
    const Array distance = stride == 1 ? resolved : lowest == 0 ? resolved * stride : resolved * stride - lowest;
    const Array fits = astype(resolved, DType::u64) < length;
    try {
      distances = distances ? *distances + distance : distance;
      all_fit = all_fit ? *all_fit & fits : fits;
    } catch (const ShapeError&) {
      throw IndexError(fmt::format("index arrays of shapes {} and {} do not broadcast together",
                                   shape_text(distances->shape()), shape_text(index.shape())));
    }
    first.offset += lowest;
    span += std::abs(stride) * (length - 1);
  }
  Shape result = shape;
  result.insert(result.begin() + place, distances->shape().begin(), distances->shape().end());
  check_shape("take", result);
  shape.insert(shape.begin() + place, distances->size());
  strides.insert(strides.begin() + place, 0);
  first.strides = Strides(strides);
  const Array starts = make_array(view.device(), view.dtype(), shape, std::move(first));
  const auto gather_with = [&](MemoryHandle fault) {
    const Array chosen = ravel(where(all_fit.value(), distances.value(), span));
    return reshape(gather_at(starts, place, chosen, {.length = span, .stride = 1}, fault), result);
  };
  // A gather that reads memory checks all the indices on its way.
  if (view.size() > 0 && starts.size() > 0 && recipe_of(*starts.node()).op == Op::load) {
    if (const auto taken = unless_fault(view.device(), gather_with)) return *taken;
  }
  for (const auto& [axis, index] : selection.indices) checked_indices("take", index, view.shape()[axis]);
  return gather_with(nullptr);
}

}  // namespace

std::optional<std::vector<Index>> basic_indices(const Subscripts& subscripts) {
  std::vector<Index> indices;
  indices.reserve(subscripts.size());
  for (const Subscript& item : subscripts) {
    if (std::holds_alternative<Array>(item)) return std::nullopt;
    std::visit(
        [&]<class T>(const T& index) {
          if constexpr (!std::is_same_v<T, Array>) indices.emplace_back(index);
        },
        item);
  }
  return indices;
}

Array subscript(const Array& array, const Subscripts& subscripts) {
  if (const auto basic = basic_indices(subscripts)) return slice(array, *basic);
  const Selection selection = selection_of(array, subscripts);
  const auto& [first_axis, first_index] = *selection.indices.begin();
  if (selection.is_masked) {
    check_same_device("take", array, first_index);
    return gather(selection.view, first_axis, first_index);
  }
  if (selection.indices.size() == 1) return take(selection.view, first_index, first_axis);
  // The new axes go where the index arrays were, or first if anything stands between those.
  const auto after_run = std::find_if_not(std::ranges::find_if(subscripts, is_advanced), subscripts.end(), is_advanced);
  return take_merged(selection, std::none_of(after_run, subscripts.end(), is_advanced) ? first_axis : 0);
}

Array put_subscript(const Array& array, const Subscripts& subscripts, const Operand& values) {
  if (const auto basic = basic_indices(subscripts)) return put_slice(array, *basic, values);
  return put(array, subscript(make_positions(array.device(), array.shape()), subscripts), values);
}

IB_FUNCTIONS(subscript, "rearranging") {
  rows.add(subscript, "subscript(a, index)",
           "`a[index]`, as it is usually written. Slices give views; index arrays and masks copy, and wait for the "
           "device.",
           "mask: a, mask; pairs: a, (i % 8, i)")
      .in_python("");
  rows.add(put_subscript, "put_slice(a, index, values: held, /)",
           "A copy in which `a[index]` is `values`, taken as by `put`. In Python, `s_[1:, ::2]` writes an index.",
           "float32: a, (slice(None, None, -3), slice(2, None)), a[6, :-2]");
}

}  // namespace isobit
