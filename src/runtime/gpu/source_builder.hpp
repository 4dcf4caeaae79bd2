#pragma once

#include <fmt/format.h>

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "isobit/dtype.hpp"
#include "runtime/gpu/driver.hpp"
#include "runtime/gpu/embedded_files.hpp"

namespace isobit::gpu {

/// Assembles a kernel's source from only the files that it needs, since unused code slows the compiler.
class SourceBuilder {
 public:
  /// Starts with the prelude.
  SourceBuilder(const Traits& traits, int group);

  template <class Value>
  void define(std::string_view name, const Value& value) {
    text_ += fmt::format("#define {} {}\n", name, value);
  }
  void define(std::string_view name, bool value) { define(name, int{value}); }

  /// Lets it find the files of one more table.
  void search(EmbeddedFiles files) { own_files_ = files; }
  /// Adds a file, unless it is there already.
  void include(std::string_view path);
  /// The same for a generic file, with IB_T set. Also adds the files that its "// Needs:" line names.
  void include_for(std::string_view path, DType dtype);
  /// Adds a file, even if it is there already, with `macro` set to `value`.
  void include_with(std::string_view path, std::string_view macro, std::string_view value);
  /// The scalar operations of a type. Throws `DeviceError` if the device lacks it.
  void include_type(DType dtype);

  /// Stands in for a namespace. The names that `emit` brings in get `suffix`, and its files can be added again. Only
  /// what belongs to a type is shared with the rest.
  void instantiate(std::string_view suffix, const std::function<void()>& emit);

  void append(std::string_view text) { text_ += text; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void outside_instance(const std::function<void()>& emit);
  [[nodiscard]] std::string_view file_text(std::string_view path) const;

  const Traits& traits_;
  EmbeddedFiles own_files_;
  std::string text_;
  std::set<std::string> included_;
  /// Set while an instance is emitted: the text before it.
  std::string* outer_text_ = nullptr;
  std::set<std::string> included_in_instance_;
};

}  // namespace isobit::gpu
