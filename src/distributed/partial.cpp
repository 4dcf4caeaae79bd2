#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/shape.hpp"
#include "distributed/partial_data.hpp"
#include "isobit/error.hpp"

namespace isobit {

std::string PartialData::describe() const {
  return fmt::format("{} of {} with shape {}", has_squares ? "moments" : "sums", dtype_name(dtype), shape_text(shape));
}

void PartialData::set_merged(int kind, distributed::Adder adder) {
  if (kind >= plus_infinity) {
    for (std::int64_t& limb : adder.limbs()) limb = std::min<std::int64_t>(limb, 1);
  }
  totals[kind] = std::move(adder).settle();
}

void PartialData::add_count(std::int64_t more) {
  if (more >= count_limit - count) throw ValueError("merge: a partial result holds fewer than 2^60 elements");
  count += more;
}

Partial::Partial(std::shared_ptr<const PartialData> data) : data_(std::move(data)) {}

DType Partial::dtype() const { return data_->dtype; }
const Shape& Partial::shape() const { return data_->shape; }
std::int64_t Partial::count() const { return data_->count; }
bool Partial::has_squares() const { return data_->has_squares; }

Partial merge(const Partial& a, const Partial& b) { return merge(std::array{a, b}); }

Partial merge(std::span<const Partial> partials) {
  if (partials.empty()) throw ValueError("merge: needs at least one partial result");
  const PartialData& first = partials[0].data();
  PartialData merged{first.dtype, first.shape, first.has_squares};
  for (const Partial& partial : partials) {
    if (partial.dtype() != first.dtype || partial.shape() != first.shape ||
        partial.has_squares() != first.has_squares) {
      const std::string message =
          fmt::format("merge: {} cannot be merged with {}", first.describe(), partial.data().describe());
      if (partial.shape() != first.shape) throw ShapeError(message);
      throw ValueError(message);
    }
    merged.add_count(partial.count());
  }
  for (int kind = 0; kind < PartialData::kinds; ++kind) {
    distributed::Window window;
    for (const Partial& partial : partials) window = window.joined(partial.data().totals[kind].window);
    distributed::Adder adder(element_count(merged.shape), window);
    for (const Partial& partial : partials) adder.add(partial.data().totals[kind]);
    merged.set_merged(kind, std::move(adder));
  }
  return make_partial(std::move(merged));
}

}  // namespace isobit
