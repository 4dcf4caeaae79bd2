#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "media/svg/css_text.hpp"
#include "media/svg/selector.hpp"

namespace isobit::svg {

/// For each property that an element sets, the value that wins.
using Declarations = std::map<std::string, std::string, std::less<>>;

/// Among an element's declarations, it names CSS that may apply to it but is not understood.
inline constexpr std::string_view doubt = "?";

/// Presentation attributes, `style` attributes, and the rules of `style` elements.
class Cascade {
 public:
  explicit Cascade(Document& document);

  /// Only the properties that can show.
  Declarations declarations_of(Element element);

 private:
  struct Ranked {
    std::string value;
    /// Of "!important", of the selector, and then the place in the document. The highest wins.
    std::tuple<bool, int, std::size_t> rank;
  };
  using Block = std::map<std::string, Ranked, std::less<>>;
  struct Rule {
    explicit Rule(std::string_view text) : selector(text) {}

    Selector selector;
    Block block;
  };

  /// `condition` is empty if the rules are known to apply.
  void read_rules(Element sheet, std::string_view text, std::string_view condition, int depth);
  void read_for_media(Element sheet, std::string_view media, std::string_view text, std::string_view condition,
                      int depth);
  void add_rule(std::string_view selectors, std::string_view text, std::string_view condition);
  Block read_block(std::string_view text);
  void apply_rules(Element element, Block& all);
  static void merge(Block& into, const Block& block, int specificity);

  Document& document_;
  /// By the key of the selector, and then its text.
  std::map<std::string, std::map<std::string, Rule>, std::less<>> rules_;
  std::size_t declarations_read_ = 0;
  std::int64_t steps_left_ = 1 << 26;
};

}  // namespace isobit::svg
