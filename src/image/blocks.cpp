#include <fmt/format.h>

#include <algorithm>

#include "core/evaluate.hpp"
#include "core/rows.hpp"
#include "image/frames.hpp"
#include "isobit/creation.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "isobit/joining.hpp"
#include "isobit/scatter.hpp"
#include "isobit/views.hpp"

namespace isobit {
namespace {

using std::int64_t;

/// The blocks along one axis.
struct Cut {
  Cut(std::string_view caller, int64_t its_length, int64_t its_block, int64_t its_step)
      : length(its_length), block(its_block), step(its_step) {
    constexpr int64_t most = int64_t{1} << 40;
    if (std::min(block, step) < 1 || std::max(block, step) > most) {
      throw ValueError(fmt::format("{}: a block of {} with a step of {} is impossible: each must be from 1 to {}",
                                   caller, block, step, most));
    }
    // As many as cover the axis, but none that starts beyond it.
    count = std::min(ceil_div(std::max<int64_t>(length - block, 0), step) + 1, ceil_div(length, step));
  }

  [[nodiscard]] int64_t covered() const { return count == 0 ? 0 : (count - 1) * step + block; }
  [[nodiscard]] int64_t padding() const { return std::max<int64_t>(covered() - length, 0); }

  int64_t length;
  int64_t block;
  int64_t step;
  int64_t count = 0;
};

Shape blocks_shape(std::string_view caller, const Frames& frames, const Cut& rows, const Cut& columns) {
  Shape shape = frames.batch;
  shape.insert(shape.end(), {rows.count, columns.count, rows.block, columns.block, frames.channels});
  check_shape(caller, shape);
  return shape;
}

PadMode pad_mode(BorderMode mode) {
  switch (mode) {
    case BorderMode::reflect: return PadMode::symmetric;
    case BorderMode::mirror: return PadMode::reflect;
    case BorderMode::nearest: return PadMode::edge;
    case BorderMode::wrap: return PadMode::wrap;
    case BorderMode::constant: break;
  }
  return PadMode::constant;
}

/// The blocks of frames that they cover, given where those lie in a recipe.
Array blocks_view(const Array& like, const Shape& shape, Recipe recipe, const Cut& rows, const Cut& columns) {
  const Strides given = recipe.strides;
  const std::span last = std::span(given).last(3);
  recipe.strides = Strides(std::span(given).first(given.size() - 3));
  recipe.strides.append(std::array<std::int64_t, 5>{rows.count > 1 ? rows.step * last[0] : 0,
                                                    columns.count > 1 ? columns.step * last[1] : 0, last[0], last[1],
                                                    last[2]});
  const DType dtype = recipe.op == Op::load ? like.dtype() : DType::i64;
  return with_labels_of(like, make_array(like.device(), dtype, shape, std::move(recipe)));
}

/// How many blocks hold each position that they cover.
Array overlaps(const Cut& cut, const Device& device) {
  const Array position = make_positions(device, {cut.covered()});
  return minimum(floor_divide(position, cut.step), cut.count - 1) -
         maximum(floor_divide(position - cut.block, cut.step), -1);
}

/// For blocks with one batch axis. The sums are exact, so blocks that agree give their common value.
Array mean_of_overlaps(const Array& blocks, const Shape& covered, const Cut& rows, const Cut& columns) {
  if (is_float(blocks.dtype()) && !blocks.device().info().has_f64) {
    return mean_of_overlaps(blocks.to(Device::cpu()), covered, rows, columns).to(blocks.device());
  }
  const Array places =
      blocks_view(blocks, blocks.shape(), {.op = Op::position, .strides = row_major_strides(covered)}, rows, columns);
  const auto total = [&](const Array& values) {
    return reshape(scatter_add(reshape(values, {-1}), reshape(places, {-1}), element_count(covered)), covered);
  };
  const Array counts =
      reshape(overlaps(rows, blocks.device()), {-1, 1, 1}) * reshape(overlaps(columns, blocks.device()), {-1, 1});
  if (is_float(blocks.dtype())) return astype(total(astype(blocks, DType::f64)) / counts, blocks.dtype());

  // In two halves, so that 64-bit values cannot overflow.
  const Array wide = astype(blocks, blocks.dtype() == DType::u64 ? DType::u64 : DType::i64);
  const Array count = astype(counts, wide.dtype());
  const Array high = item_size(blocks.dtype()) == 8 ? total(wide >> 32) : count * 0;
  const Array low = ((high % count) << 32) + total(item_size(blocks.dtype()) == 8 ? wide & 0xffffffff : wide);
  const Array whole = (floor_divide(high, count) << 32) + floor_divide(low, count);
  const Array rounds_up = 2 * (low % count) + (whole & 1) > count;
  return astype(whole + astype(rounds_up, wide.dtype()), blocks.dtype());
}

std::optional<Extent> extent_of(std::string_view caller, const std::optional<Shape>& lengths) {
  if (!lengths) return std::nullopt;
  if (lengths->size() == 1 || lengths->size() == 2) return Extent(lengths->front(), lengths->back());
  throw ValueError(fmt::format("{}: a block or a step is one length or two, not {}", caller, shape_text(*lengths)));
}

}  // namespace

Array to_blocks(const Array& image, Extent block, std::optional<Extent> step, Border border) {
  const Frames frames("to_blocks", image.shape());
  const Cut rows("to_blocks", frames.height, block.height, step.value_or(block).height);
  const Cut columns("to_blocks", frames.width, block.width, step.value_or(block).width);
  const Shape shape = blocks_shape("to_blocks", frames, rows, columns);
  if (image.size() == 0) return zeros(shape, image.dtype(), image.device());

  std::vector<PadWidth> widths(frames.batch.size() + 3);
  widths[frames.height_axis].after = rows.padding();
  widths[frames.height_axis + 1].after = columns.padding();
  const Array padded = pad(frames.has_channel_axis ? image : slice(image, {Ellipsis{}, NewAxis{}}), widths,
                           pad_mode(border.mode), border.value);
  Recipe stored = recipe_of(*padded.node());
  if (stored.op != Op::load) {
    const DenseData data = dense_data(padded);
    stored = {
        .op = Op::load, .buffer = data.buffer, .offset = data.offset, .strides = row_major_strides(padded.shape())};
  }
  return blocks_view(image, shape, std::move(stored), rows, columns);
}

Array from_blocks(const Array& blocks, const Shape& shape, std::optional<Extent> step) {
  check_shape("from_blocks", shape);
  const Frames frames("from_blocks", shape);
  if (blocks.ndim() < 5) {
    throw ShapeError(
        fmt::format("from_blocks: the blocks have shape {}, which is not (..., rows, columns, height, width, channels)",
                    shape_text(blocks.shape())));
  }
  const Frames each("from_blocks", blocks.shape());
  const Cut rows("from_blocks", frames.height, each.height, step ? step->height : each.height);
  const Cut columns("from_blocks", frames.width, each.width, step ? step->width : each.width);
  if (rows.step > rows.block || columns.step > columns.block) {
    throw ValueError(fmt::format("from_blocks: a step of {} by {} leaves gaps between blocks of {} by {}", rows.step,
                                 columns.step, rows.block, columns.block));
  }
  if (const Shape expected = blocks_shape("from_blocks", frames, rows, columns); blocks.shape() != expected) {
    throw ShapeError(
        fmt::format("from_blocks: the blocks have shape {}, but an image of shape {} gives {} with a step "
                    "of {} by {}",
                    shape_text(blocks.shape()), shape_text(shape), shape_text(expected), rows.step, columns.step));
  }
  if (blocks.size() == 0) return zeros(shape, blocks.dtype(), blocks.device());

  const Array stacked = reshape(blocks, {-1, rows.count, columns.count, rows.block, columns.block, frames.channels});
  const Shape covered{stacked.shape()[0], rows.covered(), columns.covered(), frames.channels};
  const Array joined = element_count(covered) == blocks.size()
                           ? reshape(transpose(stacked, {0, 1, 3, 2, 4, 5}), covered)
                           : mean_of_overlaps(stacked, covered, rows, columns);
  return reshape(slice(joined, {Slice{}, Slice{.stop = frames.height}, Slice{.stop = frames.width}}), shape);
}

IB_FUNCTIONS(blocks, "images") {
  rows.add(
      [](const Array& image, const Shape& block, const std::optional<Shape>& step, BorderMode border, double fill) {
        return to_blocks(image, *extent_of("to_blocks", block), extent_of("to_blocks", step), {border, fill});
      },
      "image.to_blocks(image: owned, block, step=None, *, border='constant', fill=0)",
      "Cuts an image of any type into (..., rows, columns, block height, block width, channels). Blocks start "
      "`step` apart: by default they are distinct, and with 1 they slide. `border` fills the last ones.",
      "uint8: picture, (4, 5)");
  rows.add([](const Array& blocks, const Shape& shape,
              const std::optional<Shape>& step) { return from_blocks(blocks, shape, extent_of("from_blocks", step)); },
           "image.from_blocks(blocks, shape, step=None)",
           "Joins blocks into an image of `shape`. Where they overlap, a pixel is their mean.",
           "uint8: picture.reshape(2, 4, 4, 4, 3), (8, 16, 3)");
}

}  // namespace isobit
