#include "paths/outlines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <optional>

#include "base/shape.hpp"
#include "base/thread_pool.hpp"
#include "isobit/error.hpp"
#include "paths/curves.hpp"
#include "paths/scene_item.hpp"
#include "paths/spine.hpp"
#include "paths/windows.hpp"

namespace isobit::paths {
namespace {

using namespace path_dialect;
using Kind = SceneItem::Kind;

static_assert(max_layers == IB_MOST_LAYERS && max_side << IB_PIXEL_SHIFT <= 1 << 24);

constexpr i32 most_i32 = std::numeric_limits<i32>::max();
constexpr IbTileBox no_tiles{most_i32, most_i32, 0, 0};

bool is_empty(IbTileBox box) { return box.left >= box.right || box.top >= box.bottom; }

IbTileBox united(IbTileBox a, IbTileBox b) {
  return {std::min(a.left, b.left), std::min(a.top, b.top), std::max(a.right, b.right), std::max(a.bottom, b.bottom)};
}

/// The tiles that a window of the picture meets.
IbTileBox tiles_of(const Box& window) {
  if (!window.has_area()) return no_tiles;
  const Point low = window.low / IB_TILE_PIXELS;
  const Point high = window.high / IB_TILE_PIXELS;
  return {static_cast<i32>(low.x), static_cast<i32>(low.y), static_cast<i32>(std::ceil(high.x)),
          static_cast<i32>(std::ceil(high.y))};
}

i32 kind_of(const SceneItem& item) {
  switch (item.kind) {
    case Kind::open_layer: return IB_OPEN_LAYER;
    case Kind::close_layer: return IB_CLOSE_LAYER;
    case Kind::close_mask: return item.mask == MaskKind::alpha ? IB_ALPHA_MASK : IB_LUMINANCE_MASK;
    default: return item.rule == FillRule::evenodd ? IB_EVEN_ODD : IB_NONZERO;
  }
}

void outline_fill(const Path& path, const Transform& to_pixels, EdgeWriter& writer) {
  const Flattener flattener{{}, writer.size()};
  const Point* next = path.points().data();
  const auto at = [&](int offset) { return mapped(to_pixels, next[offset]); };
  for (const Path::Verb verb : path.verbs()) {
    if (verb == Path::Verb::cubic) {
      flattener.flatten({at(-1), at(0), at(1), at(2)}, [&](const Cubic& piece, bool) { writer.add(piece[3]); });
      next += 3;
    } else if (verb != Path::Verb::close) {
      if (verb == Path::Verb::move) writer.close();
      writer.add(at(0));
      ++next;
    }
  }
  writer.close();
}

/// Amounts for runs of bands, kept as differences.
class BandLoads {
 public:
  explicit BandLoads(i64 bands) : steps_(bands + 1) {}

  void add(i64 top, i64 bottom, BinLoad load) {
    add_at(top, load);
    add_at(std::min(bottom, std::ssize(steps_) - 1), {-load.bins, -load.references});
  }

  void add(const IbEdge& edge) {
    const i32 top = edge.top_y >> IB_TILE_SHIFT;
    const i32 last = edge.bottom_y >> IB_TILE_SHIFT;
    const i64 columns = std::abs((edge.top_x >> IB_TILE_SHIFT) - (edge.bottom_x >> IB_TILE_SHIFT)) + 1;
    // Within a band it moves sideways by its slope in tiles, which may start and end in part of one.
    const i64 per_band = top == last ? columns : std::min(columns, (std::abs(edge.slope) >> IB_SLOPE_SHIFT) + 3);
    add(top, last + 1, {.references = per_band});
  }

  void add(const BandLoads& other) {
    for (i64 band = 0; band < std::ssize(steps_); ++band) add_at(band, other.steps_[band]);
  }

  [[nodiscard]] std::vector<BinLoad> totals() const {
    BandLoads sums = *this;
    sums.steps_.pop_back();
    for (i64 band = 1; band < std::ssize(sums.steps_); ++band) sums.add_at(band, sums.steps_[band - 1]);
    return sums.steps_;
  }

 private:
  void add_at(i64 band, BinLoad load) {
    steps_[band].bins += load.bins;
    steps_[band].references += load.references;
  }

  std::vector<BinLoad> steps_;
};

/// What an item came to.
struct Traced {
  IbTileBox box = no_tiles;
  i32 edges = 0;
  /// Its place among the shapes that show.
  i32 shape = 0;
};

class SceneOutliner {
 public:
  SceneOutliner(const Scene& scene, const Transform& to_pixels, const Box& window, i64 width, i64 height)
      : items_(scene.items()),
        to_pixels_(to_pixels),
        window_(window),
        windows_(windows_of(items_, to_pixels, window)),
        size_{static_cast<double>(width), static_cast<double>(height)},
        pieces_(std::min<i64>(ceil_div(std::ssize(items_), 16), 256)),
        traced_(items_.size()),
        loads_(pieces_ + 1, BandLoads(ceil_div(height, IB_TILE_PIXELS))) {
    result_.edges.resize(pieces_);
    result_.has_masks = !windows_.empty();
  }

  /// Nothing if the points are within the limit, but more than `most_kept`.
  std::optional<Outlines> run(i64 most_points, i64 most_kept) && {
    const int threads = pieces_ > 1 ? available_cpus() : 1;
    std::atomic<i64> spent = 0;
    parallel_for(pieces_, threads, [&](i64 piece) {
      PointBudget budget(spent, most_points, most_kept);
      trace_piece(piece, budget);
      budget.settle();
    });
    if (spent > most_kept) return std::nullopt;
    list_shapes();
    parallel_for(pieces_, threads, [&](i64 piece) {
      auto edge = result_.edges[piece].begin();
      for (i64 item = first_item(piece); item < first_item(piece + 1); ++item) {
        for (i32 k = 0; k < traced_[item].edges; ++k) (edge++)->shape = traced_[item].shape;
      }
    });
    return std::move(result_);
  }

 private:
  [[nodiscard]] i64 first_item(i64 piece) const { return std::ssize(items_) * piece / pieces_; }

  [[nodiscard]] const Box& window_of(std::size_t item) const { return windows_.empty() ? window_ : windows_[item]; }

  void trace_piece(i64 piece, PointBudget& budget) {
    // Not in place: neighbouring pieces would share a cache line.
    std::vector<IbEdge> edges;
    EdgeWriter writer(size_, budget, edges);
    for (i64 number = first_item(piece); number < first_item(piece + 1); ++number) {
      const SceneItem& item = *items_[number];
      const Box& window = window_of(number);
      if (item.color.alpha == 0 || !window.has_area() || item.path.verbs().empty()) continue;
      const Transform transform = to_pixels_ * item.transform;
      writer.start_shape(window, item.antialiased ||
                                     (item.kind == Kind::stroke && item.stroke.width * largest_stretch(transform) < 1));
      const std::size_t first = edges.size();
      if (item.kind == Kind::fill) outline_fill(item.path, transform, writer);
      if (item.kind == Kind::stroke) outline_stroke(item.path, item.stroke, transform, writer);

      IbTileBox box = no_tiles;
      for (const IbEdge& edge : std::span(edges).subspan(first)) {
        const auto [left, right] = std::minmax(edge.top_x, edge.bottom_x);
        box = united(box, {left >> IB_TILE_SHIFT, edge.top_y >> IB_TILE_SHIFT, (right >> IB_TILE_SHIFT) + 1,
                           (edge.bottom_y >> IB_TILE_SHIFT) + 1});
      }
      const IbTileBox tiles = tiles_of(window);
      box.right = std::min(box.right, tiles.right);
      box.bottom = std::min(box.bottom, tiles.bottom);
      if (is_empty(box)) edges.resize(first);
      traced_[number] = {box, static_cast<i32>(edges.size() - first)};
    }
    for (const IbEdge& edge : edges) loads_[piece + 1].add(edge);
    result_.edges[piece] = std::move(edges);
  }

  /// Leaves out what has no tiles, and gives each layer the box of its content.
  void list_shapes() {
    std::vector<IbShape>& shapes = result_.shapes;
    std::vector<std::size_t> open_layers;
    for (std::size_t number = 0; number < items_.size(); ++number) {
      const SceneItem& item = *items_[number];
      const Color& color = item.color;
      IbShape shape{
          .box = traced_[number].box,
          .color = {static_cast<f32>(color.red), static_cast<f32>(color.green), static_cast<f32>(color.blue), 1},
          .opacity = static_cast<f32>(color.alpha),
          .kind = kind_of(item),
          .depth = static_cast<i32>(open_layers.size()),
          .first_edge = static_cast<i32>(result_.edge_count),
          .first_band = 0,
          .gradient = IB_NO_GRADIENT};
      if (item.kind == Kind::open_layer) {
        // A mask has to act on every tile of its layer, so where there are masks a layer takes its whole window.
        shape.box = windows_.empty() ? no_tiles : tiles_of(windows_[number]);
        open_layers.push_back(shapes.size());
        shapes.push_back(shape);
        continue;
      }
      if (shape.kind >= IB_CLOSE_LAYER) {
        shape.box = shapes[open_layers.back()].box;
        --shape.depth;
        open_layers.pop_back();
        if (is_empty(shape.box)) shapes.pop_back();
      }
      if (is_empty(shape.box)) continue;
      if (!open_layers.empty()) shapes[open_layers.back()].box = united(shapes[open_layers.back()].box, shape.box);
      if (item.gradient) shape.gradient = result_.gradients.add(*item.gradient, to_pixels_ * item.transform);
      traced_[number].shape = static_cast<i32>(shapes.size());
      result_.edge_count += traced_[number].edges;
      shapes.push_back(shape);
    }
    add_up_loads();
  }

  void add_up_loads() {
    for (IbShape& shape : result_.shapes) {
      shape.first_band = static_cast<i32>(result_.shape_bands);
      result_.shape_bands += shape.box.bottom - shape.box.top;
      loads_[0].add(shape.box.top, shape.box.bottom, {.bins = shape.box.right - shape.box.left});
    }
    for (const BandLoads& piece : std::span(loads_).subspan(1)) loads_[0].add(piece);
    result_.loads = loads_[0].totals();
    i64 records = 0;
    for (const BinLoad& load : result_.loads) records += load.bins + load.references;
    if (records > most_i32) {
      throw ValueError(
          fmt::format("draw: the scene's shapes and edges meet about {} tiles in all, and the limit is {}; "
                      "draw it smaller",
                      records, most_i32));
    }
  }

  SceneItems items_;
  Transform to_pixels_;
  Box window_;
  std::vector<Box> windows_;
  Point size_;
  i64 pieces_;
  std::vector<Traced> traced_;
  /// The total, and then each piece's.
  std::vector<BandLoads> loads_;
  Outlines result_;
};

}  // namespace

Outlines outline_scene(const Scene& scene, const Transform& to_pixels, const Box& window, i64 width, i64 height,
                       i64 most_points) {
  // The most points take gigabytes. So a large scene is counted to its end first, and refused without them.
  i64 given = 0;
  for (const auto& item : scene.items()) given += std::ssize(item->path.points());
  const i64 most_kept = given > most_points / 16 ? 0 : most_points / 5;
  std::optional<Outlines> outlines = SceneOutliner(scene, to_pixels, window, width, height).run(most_points, most_kept);
  if (!outlines) outlines = SceneOutliner(scene, to_pixels, window, width, height).run(most_points, most_points);
  return std::move(outlines).value();
}

}  // namespace isobit::paths
