#include "expression/function.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "expression/convert.hpp"
#include "expression/error.hpp"
#include "expression/lexer.hpp"
#include "expression/names.hpp"

namespace isobit::cli {

Function::Function(std::string signature, Body body) : signature_(std::move(signature)), body_(std::move(body)) {
  const std::vector<Token> tokens = tokenize(signature_);
  name_ = tokens.front().text;
  bool keyword_only = false;
  for (std::size_t i = 2; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    const std::string_view previous = tokens[i - 1].text;
    if (token.text == "-") continue;
    if (previous == "-") {
      parameters_.back().fallback = Value{Number::parse(token.text).negated()};
    } else if (previous == "=") {
      std::optional<Value> constant = find_constant(token.text);
      parameters_.back().fallback = constant ? std::move(*constant) : Value{Number::parse(token.text)};
    } else if (token.kind == Token::Kind::name) {
      parameters_.push_back({std::string(token.text), std::nullopt});
      if (!keyword_only) ++positional_count_;
      if (previous == "*") gathers_rest_ = keyword_only = true;
    } else if (previous == "*") {
      keyword_only = true;
    }
  }
}

Function::Function(std::string signature, const std::function<Array(const Arguments&)>& body)
    : Function(std::move(signature), Body([body](const Arguments& arguments) { return Value{body(arguments)}; })) {}

std::size_t Function::parameter_index(std::string_view parameter) const {
  const auto found = std::ranges::find(parameters_, parameter, &Parameter::name);
  if (found == parameters_.end()) throw ValueError(fmt::format("{} has no parameter '{}'", signature_, parameter));
  return static_cast<std::size_t>(found - parameters_.begin());
}

Value Function::call(std::vector<Value> operands, std::span<const std::string_view> keywords, const Device& device,
                     Notes* notes) const {
  return body_(bind(std::move(operands), keywords, device, notes));
}

Arguments Function::bind(std::vector<Value> operands, std::span<const std::string_view> keywords, const Device& device,
                         Notes* notes) const {
  const std::size_t given = operands.size() - keywords.size();
  std::vector<std::optional<Value>> slots(parameters_.size());
  for (std::size_t i = 0; i < std::min(given, positional_count_); ++i) slots[i] = operands[i];
  if (given > positional_count_) {
    if (!gathers_rest_) {
      throw ValueError(fmt::format("{} takes at most {} positional argument{}, not {}", signature_, positional_count_,
                                   positional_count_ == 1 ? "" : "s", given));
    }
    const auto rest = std::span(operands).first(given).subspan(positional_count_ - 1);
    slots[positional_count_ - 1] = Value{Sequence{Sequence::Kind::tuple, {rest.begin(), rest.end()}}};
  }
  for (std::size_t i = 0; i < keywords.size(); ++i) {
    std::optional<Value>& slot = slots[parameter_index(keywords[i])];
    if (slot) throw ValueError(fmt::format("{} is given '{}' twice", signature_, keywords[i]));
    slot = std::move(operands[given + i]);
  }

  std::vector<Value> values;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const std::optional<Value>& value = slots[i] ? slots[i] : parameters_[i].fallback;
    if (!value) throw ValueError(fmt::format("{} needs a value for '{}'", signature_, parameters_[i].name));
    values.push_back(*value);
  }
  return {*this, std::move(values), device, notes};
}

Arguments::Arguments(const Function& function, std::vector<Value> values, Device device, Notes* notes)
    : function_(function), values_(std::move(values)), device_(std::move(device)), notes_(notes) {}

void Arguments::note(std::string_view text) const {
  if (notes_ == nullptr) return;
  // A formula is evaluated more than once.
  std::string line = fmt::format("{}: {}", function_.name(), text);
  if (std::ranges::find(*notes_, line) == notes_->end()) notes_->push_back(std::move(line));
}

std::string Arguments::subject(std::string_view name) const {
  return fmt::format("'{}' of {}", name, function_.name());
}
const Value& Arguments::value(std::string_view name) const { return values_[function_.parameter_index(name)]; }
bool Arguments::is_none(std::string_view name) const { return value(name).is<None>(); }

Array Arguments::array(std::string_view name, std::optional<DType> dtype) const {
  return to_array(value(name), subject(name), device_, dtype);
}

Number Arguments::number(std::string_view name) const { return to_number(value(name), subject(name)); }
std::int64_t Arguments::integer(std::string_view name) const { return to_integer(value(name), subject(name)); }
bool Arguments::boolean(std::string_view name) const { return to_boolean(value(name), subject(name)); }
Shape Arguments::shape(std::string_view name) const { return to_shape(value(name), subject(name)); }
int Arguments::axis(std::string_view name) const { return to_axis(value(name), subject(name)); }
std::vector<int> Arguments::axis_list(std::string_view name) const { return to_axes(value(name), subject(name)); }
Axes Arguments::axes(std::string_view name) const { return is_none(name) ? Axes(all_axes) : Axes(axis_list(name)); }
DType Arguments::dtype(std::string_view name) const { return to_dtype(value(name), subject(name)); }

std::optional<DType> Arguments::optional_dtype(std::string_view name) const {
  return is_none(name) ? std::nullopt : std::optional(dtype(name));
}

}  // namespace isobit::cli
