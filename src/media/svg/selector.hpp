#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "media/svg/document.hpp"

namespace isobit::svg {

/// A selector of CSS: names, classes, ids, attributes and first children, joined by any combinator.
class Selector {
 public:
  explicit Selector(std::string_view text);

  /// Whether a part was not understood. That part is taken to match.
  [[nodiscard]] bool is_doubtful() const { return is_doubtful_; }
  [[nodiscard]] int specificity() const { return specificity_; }
  /// Something that every match has: "#id", ".class", a name, or else "*".
  [[nodiscard]] std::string key() const;
  /// Takes its work from `steps_left`, and fails if they run out.
  bool matches(const Document& document, Element element, std::int64_t& steps_left) const;

 private:
  struct Test {
    enum class Kind : std::uint8_t { has, equals, has_word, first_child, root, never };

    Kind kind;
    std::string attribute = {};
    std::string value = {};
  };
  struct Compound {
    /// Joins it to the one before.
    char combinator = ' ';
    std::string name = {};
    std::vector<Test> tests = {};
  };
  class Matcher;

  void read_part(std::string_view& text);
  void read_attribute(std::string_view inside);
  void read_pseudo_class(std::string_view& text);

  std::vector<Compound> compounds_;
  int specificity_ = 0;
  bool is_doubtful_ = false;
};

}  // namespace isobit::svg
