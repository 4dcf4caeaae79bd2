#include "isobit/print.hpp"

#include <algorithm>
#include <ostream>
#include <sstream>

#include "base/shape.hpp"
#include "io/element_text.hpp"
#include "isobit/views.hpp"

namespace isobit {
namespace {

constexpr std::int64_t most_shown_whole = 1000;
constexpr std::int64_t edge_length = 3;
constexpr std::size_t line_width = 80;

/// Lays out cells that arrive in row-major order. Where `shown` is shorter than `shape`, "..." goes in the middle.
class ListWriter {
 public:
  ListWriter(std::ostream& out, Shape shape, Shape shown, std::size_t cell_width)
      : out_(out), shape_(std::move(shape)), shown_(std::move(shown)), cell_width_(cell_width) {}

  void write(std::string cell) {
    cell.insert(0, cell_width_ - cell.size(), ' ');
    if (started_) {
      const std::size_t axis = advance();
      const std::size_t inner_axes = rank() - 1 - axis;
      put(std::string(inner_axes, ']'));
      if (shown_[axis] < shape_[axis] && index_[axis] == edge_length) put_after_comma(axis, "...");
      put_after_comma(axis, std::string(inner_axes, '[') + cell);
    } else {
      put(std::string(rank(), '[') + cell);
      started_ = true;
    }
  }

  void finish() { put(std::string(rank(), ']')); }

 private:
  [[nodiscard]] std::size_t rank() const { return shape_.size(); }

  /// Steps to the next cell and returns the outermost axis that moved.
  std::size_t advance() {
    std::size_t axis = rank() - 1;
    while (++index_[axis] == shown_[axis]) index_[axis--] = 0;
    return axis;
  }

  void put(std::string_view text) {
    out_.write(text.data(), static_cast<std::streamsize>(text.size()));
    column_ += text.size();
  }

  void put_after_comma(std::size_t axis, std::string_view text) {
    const std::size_t inner_axes = rank() - 1 - axis;
    if (inner_axes == 0 && column_ + 2 + text.size() + rank() <= line_width) {
      put(", ");
    } else {
      put(inner_axes > 1 ? ",\n\n" : ",\n");
      column_ = 0;
      put(std::string(axis + 1, ' '));
    }
    put(text);
  }

  std::ostream& out_;
  Shape shape_;
  Shape shown_;
  std::size_t cell_width_;
  Shape index_ = Shape(shape_.size(), 0);
  std::size_t column_ = 0;
  bool started_ = false;
};

template <class Visitor>
void for_each_cell(const Array& array, const Visitor& visit) {
  const std::size_t size = item_size(array.dtype());
  array.read_chunks([&](std::span<const std::byte> chunk) {
    for (; !chunk.empty(); chunk = chunk.subspan(size)) visit(element_text(chunk.first(size), array.dtype()));
  });
}

/// The cells that remain when each axis from `axis` on is cut down to `shown`. Each corner is fetched as one slice.
std::vector<std::string> edge_cells(const Array& array, const Shape& shown, std::size_t axis = 0) {
  std::vector<std::string> cells;
  while (axis < shown.size() && shown[axis] == array.shape()[axis]) ++axis;
  if (axis == shown.size()) {
    for_each_cell(array, [&](std::string cell) { cells.push_back(std::move(cell)); });
    return cells;
  }

  const auto edge = [&](const Slice& part) {
    std::vector<Index> indices(axis + 1, Slice{});
    indices.back() = part;
    return edge_cells(slice(array, indices), shown, axis + 1);
  };
  const std::vector<std::string> head = edge({.stop = edge_length});
  const std::vector<std::string> tail = edge({.start = -edge_length});
  const std::int64_t run = edge_length * row_major_strides(shown)[axis];
  for (std::int64_t start = 0; start < std::ssize(head); start += run) {
    cells.insert(cells.end(), head.begin() + start, head.begin() + start + run);
    cells.insert(cells.end(), tail.begin() + start, tail.begin() + start + run);
  }
  return cells;
}

/// `visit_cells` runs twice, first for the column width, so that no text has to be kept.
template <class VisitCells>
void write_lists(std::ostream& out, const Shape& shape, const Shape& shown, const VisitCells& visit_cells) {
  std::size_t width = 0;
  visit_cells([&](const std::string& cell) { width = std::max(width, cell.size()); });
  ListWriter writer(out, shape, shown, width);
  visit_cells([&](const std::string& cell) { writer.write(cell); });
  writer.finish();
}

}  // namespace

void print(std::ostream& out, const Array& array, const PrintOptions& options) {
  const bool large = array.size() > most_shown_whole;
  if (array.size() == 0) {
    out << "[]";
  } else if (large && options.full) {
    write_lists(out, array.shape(), array.shape(), [&](const auto& visit) { for_each_cell(array, visit); });
  } else {
    Shape shown = array.shape();
    if (large) {
      for (std::int64_t& length : shown) length = std::min(length, 2 * edge_length);
    }
    const std::vector<std::string> cells = edge_cells(array, shown);
    write_lists(out, array.shape(), shown, [&](const auto& visit) { std::ranges::for_each(cells, visit); });
  }
}

std::string to_string(const Array& array, const PrintOptions& options) {
  std::ostringstream out;
  out.exceptions(std::ios::badbit);  // Otherwise lack of memory would cut the text short in silence.
  print(out, array, options);
  return std::move(out).str();
}

std::ostream& operator<<(std::ostream& out, const Array& array) {
  print(out, array);
  return out;
}

}  // namespace isobit
