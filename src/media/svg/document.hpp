#pragma once

#include <pugixml.hpp>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "isobit/error.hpp"

namespace isobit::svg {

using Element = pugi::xml_node;

/// A fault that already names its element.
class LocatedError : public ValueError {
 public:
  using ValueError::ValueError;
};

/// Parsed XML that is known to be safe to walk: its depth, and what its `use` elements multiply it to, are bounded.
class Document {
 public:
  /// `text` must outlive the document.
  explicit Document(std::string_view text);

  [[nodiscard]] Element root() const { return root_; }
  /// Without a prefix. Empty for anything but an element of SVG's namespace.
  [[nodiscard]] std::string_view name_of(Element element) const;
  /// The `style` elements, in order.
  [[nodiscard]] const std::vector<Element>& style_sheets() const { return style_sheets_; }

  /// The value of `href`, with or without a prefix.
  static std::string_view reference_of(Element element);
  /// Null unless the reference is "#" and an id in this document.
  [[nodiscard]] Element find(std::string_view reference) const;

  /// Keeps the first of equal messages.
  void warn(Element where, const std::string& message);
  [[nodiscard]] std::vector<std::string> take_warnings() { return std::move(warnings_); }
  [[noreturn]] void fail(Element where, std::string_view problem) const;

 private:
  /// What drawing an element takes, with everything that it uses.
  struct Extent {
    double bytes = 0;
    /// 0 while it is being measured.
    int depth = 0;
  };

  [[nodiscard]] std::string line_at(std::ptrdiff_t offset) const;
  void read_prolog();
  void index(Element element, int depth);
  Extent measure(Element element, int depth);

  std::string_view text_;
  pugi::xml_document xml_;
  bool offsets_are_bytes_ = false;
  Element root_;
  std::string_view prefix_;
  std::unordered_map<std::string_view, Element> ids_;
  std::vector<Element> style_sheets_;
  std::unordered_map<const void*, Extent> measured_;
  double own_bytes_ = 0;
  std::set<std::string> warned_;
  std::vector<std::string> warnings_;
};

/// Whether `name` is among `names`, which has a space before and after each.
bool is_one_of(std::string_view name, std::string_view names);

}  // namespace isobit::svg
