#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "media/svg/document.hpp"

namespace isobit::svg {

/// For each property that an element sets, the value that wins.
using Declarations = std::map<std::string, std::string, std::less<>>;

/// Presentation attributes, `style` attributes, and the rules of `style` elements whose selector is "*", a name, a
/// class or an id.
class Cascade {
 public:
  explicit Cascade(Document& document);

  /// Leaves out, with a warning if it could show, each property that is not supported.
  Declarations declarations_of(Element element);

 private:
  struct Ranked {
    std::string value;
    /// Of "!important", of the selector, and then the place in the document. The highest wins.
    std::tuple<bool, int, std::size_t> rank;
  };
  using Rule = std::map<std::string, Ranked, std::less<>>;

  void read_sheet(Element sheet);
  Rule read_block(Element where, std::string_view block);
  static void merge(Rule& into, const Rule& rule, int specificity);

  Document& document_;
  /// By selector.
  std::map<std::string, Rule, std::less<>> rules_;
  std::size_t declarations_read_ = 0;
};

}  // namespace isobit::svg
