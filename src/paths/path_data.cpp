#include "paths/path_data.hpp"

#include <utility>

#include "base/float_mode.hpp"
#include "paths/geometry.hpp"
#include "paths/scanner.hpp"

namespace isobit::paths {
namespace {

bool is_command(char c) {
  return c == 'M' || c == 'L' || c == 'H' || c == 'V' || c == 'C' || c == 'S' || c == 'Q' || c == 'T' || c == 'A' ||
         c == 'Z';
}

/// Stands in for a `Path`. An arc may have no points, so the count is at most the true one.
struct PointCounter {
  void move_to(double /*x*/, double /*y*/) { add("move_to", 1); }
  void line_to(double /*x*/, double /*y*/) { add("line_to", 1); }
  void quad_to(auto... /*coordinates*/) { add("quad_to", 3); }
  void cubic_to(auto... /*coordinates*/) { add("cubic_to", 3); }
  void arc_to(auto... /*arguments*/) {}
  void close() {}
  void add(std::string_view caller, std::size_t more) { check_point_count(caller, points += more); }

  std::size_t points = 0;
};

template <class Result>
class PathDataReader {
 public:
  explicit PathDataReader(std::string_view data) : scanner_("path data", data) {}

  Result read() && {
    if (!scanner_.at_end() && scanner_.peek() != 'M' && scanner_.peek() != 'm') scanner_.fail("expected M or m");
    while (!scanner_.at_end()) {
      const char letter = scanner_.peek();
      relative_ = letter >= 'a';
      char command = relative_ ? static_cast<char>(letter - 'a' + 'A') : letter;
      if (!is_command(command)) scanner_.fail("expected a command, one of MLHVCSQTAZ");
      scanner_.accept(letter);
      first_argument_ = true;
      do {
        read_checked_segment(command);
        previous_ = command;
        if (command == 'M') command = 'L';
      } while (command != 'Z' && more_segments());
    }
    return std::move(path_);
  }

 private:
  bool more_segments() {
    // A comma before the next command is against the grammar, but common.
    scanner_.accept(',');
    first_argument_ = true;
    return scanner_.at_number();
  }

  void separator() {
    if (!std::exchange(first_argument_, false)) scanner_.accept(',');
  }

  double number(double origin = 0) {
    separator();
    const std::size_t start = scanner_.at_end() ? 0 : scanner_.position();
    const double value = scanner_.number() + (relative_ ? origin : 0);
    if (!std::isfinite(value)) scanner_.fail_at(start, "the coordinate is no longer finite");
    return value;
  }

  Point point() { return {number(at_.x), number(at_.y)}; }

  bool flag() {
    separator();
    if (scanner_.accept('0')) return false;
    if (!scanner_.accept('1')) scanner_.fail("expected an arc's flag, 0 or 1");
    return true;
  }

  /// The first control point of a smooth curve.
  [[nodiscard]] Point reflection(std::string_view after) const {
    return after.find(previous_) == std::string_view::npos ? at_ : at_ + (at_ - control_);
  }

  /// A control point that is worked out from finite numbers may still overflow.
  void read_checked_segment(char command) {
    const std::size_t start = scanner_.position();
    try {
      read_segment(command);
    } catch (const SyntaxError&) {
      throw;
    } catch (const ValueError& error) {
      scanner_.fail_at(start, error.what());
    }
  }

  void read_segment(char command) {
    if (command == 'Z') {
      path_.close();
      at_ = start_;
    } else if (command == 'M') {
      start_ = at_ = point();
      path_.move_to(at_.x, at_.y);
    } else if (command == 'C' || command == 'S') {
      const Point first = command == 'C' ? point() : reflection("CS");
      control_ = point();
      at_ = point();
      path_.cubic_to(first.x, first.y, control_.x, control_.y, at_.x, at_.y);
    } else if (command == 'Q' || command == 'T') {
      control_ = command == 'Q' ? point() : reflection("QT");
      at_ = point();
      path_.quad_to(control_.x, control_.y, at_.x, at_.y);
    } else if (command == 'A') {
      const Point radii{number(), number()};
      const double degrees = number();
      const bool large = flag();
      const bool sweep = flag();
      at_ = point();
      path_.arc_to(radii.x, radii.y, degrees, large, sweep, at_.x, at_.y);
    } else {
      if (command != 'V') at_.x = number(at_.x);
      if (command != 'H') at_.y = number(at_.y);
      path_.line_to(at_.x, at_.y);
    }
  }

  Scanner scanner_;
  Result path_;
  Point at_;
  Point start_;
  Point control_;
  char previous_ = 'M';
  bool relative_ = false;
  bool first_argument_ = true;
};

}  // namespace

std::int64_t least_point_count(std::string_view data) {
  return static_cast<std::int64_t>(PathDataReader<PointCounter>(data).read().points);
}

std::vector<Vertex> vertices_of(std::string_view data) { return PathDataReader<VertexTracer>(data).read().take(); }

Path Path::parse(std::string_view data) {
  const StandardFloatMode mode;
  // Data this long may pass the limit, which then costs no memory to find.
  if (std::ssize(data) > max_points) least_point_count(data);
  return PathDataReader<Path>(data).read();
}

}  // namespace isobit::paths
