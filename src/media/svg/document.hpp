#pragma once

#include <optional>
#include <pugixml.hpp>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "isobit/error.hpp"
#include "isobit/svg.hpp"

namespace isobit::svg {

using Element = pugi::xml_node;

/// Of elements within each other, by references too.
inline constexpr int max_depth = 256;

/// Nothing where only a font could tell.
using FontSize = std::optional<double>;
inline constexpr double default_font_size = 16;

/// A fault that already names its element.
class LocatedError : public ValueError {
 public:
  using ValueError::ValueError;
};

/// Parsed XML of a bounded depth, and what has to be said about it.
class Document {
 public:
  /// `text` is UTF-8, and must outlive the document.
  Document(std::string_view text, const paths::SvgOptions& options);

  [[nodiscard]] Element root() const { return root_; }
  /// Without a prefix. Empty for anything but an element of SVG's namespace.
  [[nodiscard]] std::string_view name_of(Element element) const;
  /// The `style` elements, in order.
  [[nodiscard]] const std::vector<Element>& style_sheets() const { return style_sheets_; }
  [[nodiscard]] bool has_clips_or_masks() const { return has_clips_or_masks_; }
  /// An element that animates this one, if there is any.
  [[nodiscard]] Element animation_of(Element element) const;
  /// A declared entity that the text refers to, as "&name;", or nothing.
  [[nodiscard]] std::string_view entity_in(std::string_view text) const;

  /// What `rem` stands for, once the root's style is known.
  [[nodiscard]] FontSize root_font_size() const { return root_font_size_; }
  void set_root_font_size(FontSize size) { root_font_size_ = size; }

  /// The value of `href`, with or without a prefix.
  static std::string_view reference_of(Element element);
  /// Null unless the reference is "#" and an id in this document.
  [[nodiscard]] Element find(std::string_view reference) const;

  /// For a fault on which SVG has a ruling that is followed. Keeps the first of equal messages.
  void warn(Element where, const std::string& message);
  /// For what would show but cannot be drawn. Throws, unless the rest was asked for.
  void leave_out(Element where, std::string_view feature);
  [[nodiscard]] std::vector<std::string> take_warnings() { return std::move(warnings_); }
  [[noreturn]] void fail(Element where, std::string_view problem) const;

  /// Runs `work`, and makes any `ValueError` name the element, unless it names one within.
  template <class Work>
  auto at(Element element, const Work& work) const {  // NOLINT(modernize-use-nodiscard): some work returns nothing.
    try {
      return work();
    } catch (const LocatedError&) {
      throw;
    } catch (const ValueError& error) {
      fail(element, error.what());
    }
  }

 private:
  [[nodiscard]] std::string line_at(std::ptrdiff_t offset) const;
  void read_prolog();
  void read_document_type(pugi::xml_node node);
  void expand_entities(Element element, pugi::xml_attribute attribute);
  void index(Element element, int depth, bool in_other_namespace);

  std::string_view text_;
  paths::SvgOptions options_;
  pugi::xml_document xml_;
  Element root_;
  FontSize root_font_size_ = default_font_size;
  /// With their colons.
  std::set<std::string, std::less<>> svg_prefixes_{"svg:"};
  /// Those without a prefix whose default namespace is not SVG's.
  std::unordered_set<const void*> foreign_;
  /// By name. Null for one that lies in another file.
  std::unordered_map<std::string_view, std::string_view> entities_;
  std::size_t expanded_bytes_ = 0;
  std::unordered_map<std::string_view, Element> ids_;
  std::vector<Element> style_sheets_;
  bool has_clips_or_masks_ = false;
  std::vector<Element> animations_;
  std::unordered_map<const void*, Element> animation_by_target_;
  std::set<std::string> warned_;
  std::vector<std::string> warnings_;
};

/// Whether `name` is among `names`, which has a space before and after each.
bool is_one_of(std::string_view name, std::string_view names);

}  // namespace isobit::svg
