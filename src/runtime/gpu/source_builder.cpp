#include "runtime/gpu/source_builder.hpp"

#include <algorithm>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "base/dtype_traits.hpp"
#include "isobit/detail/text.hpp"
#include "isobit/error.hpp"

namespace isobit::gpu {
namespace {

/// Gives each name, each comment, and each other character.
void for_each_word(std::string_view text, const std::function<void(std::string_view)>& take) {
  const auto is_in_name = [](char c) { return c == '_' || is_letter(c) || is_digit(c); };
  while (!text.empty()) {
    const auto name = static_cast<std::size_t>(std::ranges::find_if_not(text, is_in_name) - text.begin());
    const std::string_view word =
        text.substr(0, text.starts_with("//") ? text.find('\n') : std::max<std::size_t>(name, 1));
    take(word);
    text.remove_prefix(word.size());
  }
}

}  // namespace

std::string_view SourceBuilder::file_text(std::string_view path) const {
  for (const EmbeddedFiles files : {own_files_, shared_files}) {
    if (const auto found = std::ranges::find(files, path, &EmbeddedFile::path); found != files.end())
      return found->text;
  }
  throw std::logic_error(fmt::format("{} is not built into the library", path));
}

SourceBuilder::SourceBuilder(const Traits& traits, int group) : traits_(traits) {
  define("IB_HAS_F64", traits.info.has_f64);
  define("IB_GROUP", group);
  include(traits.prelude);
  include("dialect/types.h");
}

void SourceBuilder::include(std::string_view path) {
  if (included_.contains(std::string(path))) return;
  if ((outer_text_ != nullptr ? included_in_instance_ : included_).emplace(path).second)
    text_ += fmt::format("#line 1 \"{}\"\n{}", path, file_text(path));
}

void SourceBuilder::include_for(std::string_view path, DType dtype) {
  if (!included_.insert(fmt::format("{} {}", path, dialect_name(dtype))).second) return;
  const std::string_view text = file_text(path);
  constexpr std::string_view marker = "// Needs:";
  for (std::size_t at = text.find(marker); at != std::string_view::npos; at = text.find(marker, at)) {
    at += marker.size();
    std::istringstream names(std::string(text.substr(at, text.find('\n', at) - at)));
    for (std::string name; names >> name;) include_for(name, dtype);
  }
  outside_instance([&] { include_with(path, "IB_T", dialect_name(dtype)); });
}

void SourceBuilder::include_with(std::string_view path, std::string_view macro, std::string_view value) {
  text_ += fmt::format("#define {0} {1}\n#line 1 \"{2}\"\n{3}#undef {0}\n", macro, value, path, file_text(path));
}

void SourceBuilder::outside_instance(const std::function<void()>& emit) {
  std::string* const outer = std::exchange(outer_text_, nullptr);
  if (outer != nullptr) text_.swap(*outer);
  emit();
  if (outer != nullptr) text_.swap(*outer);
  outer_text_ = outer;
}

void SourceBuilder::instantiate(std::string_view suffix, const std::function<void()>& emit) {
  std::string outer = std::exchange(text_, {});
  outer_text_ = &outer;
  emit();
  outer_text_ = nullptr;
  included_in_instance_.clear();
  std::set<std::string_view> known;
  for_each_word(outer, [&](std::string_view word) { known.insert(word); });
  std::string instance;
  for_each_word(text_, [&](std::string_view word) {
    const bool is_ours = word.starts_with("ib_") || word.starts_with("Ib") || word.starts_with("IB_");
    // Such as ib_add_ and ib_add_f32, which generic files define by joining.
    const bool is_typed = word.ends_with('_') || is_digit(word.back());
    instance.append(word).append(is_ours && !is_typed && !known.contains(word) ? suffix : "");
  });
  text_ = outer + instance;
}

void SourceBuilder::include_type(DType dtype) {
  if (dtype == DType::f64 && !traits_.info.has_f64) {
    throw DeviceError(fmt::format("{} ({}) has no float64 arithmetic; use float32, or another device",
                                  traits_.info.name, traits_.info.model));
  }
  if (is_half(dtype)) {
    include_type(DType::f32);
    outside_instance([&] { include("dialect/half_ops.h"); });
    return;
  }
  include_for("dialect/common_ops.h", dtype);
  switch (dtype_kind(dtype)) {
    case DTypeKind::floating: return include_for("dialect/float_ops.h", dtype);
    case DTypeKind::signed_integer:
    case DTypeKind::unsigned_integer: return include_for("dialect/integer_ops.h", dtype);
    case DTypeKind::boolean: return include_for("dialect/boolean_ops.h", dtype);
  }
}

}  // namespace isobit::gpu
