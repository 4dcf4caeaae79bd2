// Contractions. Each axis has a label, which is one character.

#include <map>

#include "isobit/tensors.hpp"
#include "ops/composed/common.hpp"

namespace isobit {
namespace {

using Lengths = std::map<char, std::int64_t>;

struct Labelled {
  Array array;
  std::string labels;
};

/// The axes that "..." stands for take the last of these.
constexpr std::string_view unnamed_labels = "01234567";

bool has_label(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

std::string among(std::string labels, std::string_view others) {
  std::erase_if(labels, [&](char label) { return !has_label(others, label); });
  return labels;
}

std::string without(std::string labels, std::string_view others) {
  std::erase_if(labels, [&](char label) { return has_label(others, label); });
  return labels;
}

std::vector<int> axes_of(const Labelled& term, std::string_view labels) {
  std::vector<int> axes;
  for (const char label : labels) axes.push_back(static_cast<int>(term.labels.find(label)));
  return axes;
}

Shape lengths_of(std::string_view labels, const Lengths& lengths) {
  Shape shape;
  for (const char label : labels) shape.push_back(lengths.at(label));
  return shape;
}

/// With the axes of `kept`, and then one for each group.
Array grouped(const Labelled& term, const std::string& kept, std::initializer_list<std::string> groups,
              const Lengths& lengths) {
  std::string order = kept;
  Shape shape = lengths_of(kept, lengths);
  for (const std::string& group : groups) {
    order += group;
    shape.push_back(element_count(lengths_of(group, lengths)));
  }
  return reshape(transpose(term.array, axes_of(term, order)), shape);
}

Labelled summed_down(const Labelled& term, std::string_view needed) {
  const std::string gone = without(term.labels, needed);
  if (gone.empty()) return term;
  return {astype(sum(term.array, axes_of(term, gone)), term.array.dtype()), among(term.labels, needed)};
}

Labelled contracted(const Labelled& first, const Labelled& second, const std::string& needed, const Lengths& lengths) {
  const Labelled a = summed_down(first, needed + second.labels);
  const Labelled b = summed_down(second, needed + first.labels);
  const std::string batch = among(among(a.labels, b.labels), needed);
  const std::string inner = without(a.labels, needed);
  const std::string rows = without(a.labels, b.labels);
  const std::string columns = without(b.labels, a.labels);
  const std::string labels = batch + rows + columns;
  const Shape shape = lengths_of(labels, lengths);
  check_shape("einsum", shape);
  if (inner.empty()) {
    const auto spread = [&](const Labelled& term) {
      Shape own = shape;
      for (std::size_t axis = 0; axis < own.size(); ++axis)
        own[axis] = has_label(term.labels, labels[axis]) ? own[axis] : 1;
      return reshape(transpose(term.array, axes_of(term, among(labels, term.labels))), own);
    };
    return {spread(a) * spread(b), labels};
  }
  if (rows.empty() && columns.empty()) {
    const Array dots = vecdot(grouped(a, batch, {inner}, lengths), grouped(b, batch, {inner}, lengths));
    return {astype(dots, a.array.dtype()), labels};
  }
  const Array left = grouped(a, "", {batch, rows, inner}, lengths);
  return {reshape(matmul(left, grouped(b, "", {batch, inner, columns}, lengths)), shape), labels};
}

[[noreturn]] void refuse_subscripts(std::string_view subscripts, const std::string& why) {
  throw ValueError(fmt::format("einsum: in '{}', {}", subscripts.substr(0, 80), why));
}

/// One operand's letters, or the result's, with `unnamed` labels in place of any "...".
std::string spelled_out(std::string_view subscripts, std::string text, std::int64_t unnamed) {
  const std::size_t dots = text.find("...");
  if (dots != std::string::npos) text.erase(dots, 3);
  if (!std::ranges::all_of(text, [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); })) {
    refuse_subscripts(subscripts, "a subscript is neither a letter nor the only '...' of its operand");
  }
  if (dots != std::string::npos && unnamed > 0) text.insert(dots, unnamed_labels.substr(max_axes - unnamed));
  return text;
}

/// Takes diagonals until no label repeats.
Labelled without_repeats(std::string_view subscripts, Labelled term) {
  for (std::size_t first = 0; first < term.labels.size(); ++first) {
    const char label = term.labels[first];
    const std::size_t second = term.labels.find(label, first + 1);
    if (second == std::string::npos) continue;
    if (term.array.shape()[first] != term.array.shape()[second]) {
      refuse_subscripts(subscripts,
                        fmt::format("the axes '{}' of shape {} differ", label, shape_text(term.array.shape())));
    }
    term.array = diagonal(term.array, 0, static_cast<int>(first), static_cast<int>(second));
    term.labels.erase(second, 1).erase(first, 1).push_back(label);
    return without_repeats(subscripts, term);
  }
  return term;
}

struct Contraction {
  std::vector<Labelled> terms;
  std::string result;
  Lengths lengths;
};

Contraction read_contraction(std::string_view subscripts, const std::vector<Array>& operands) {
  const std::string text = without(std::string(subscripts), " ");
  const std::size_t arrow = text.find("->");
  const std::string inputs = text.substr(0, arrow);
  if (operands.size() > 64 || std::ranges::count(inputs, ',') + 1 != std::ssize(operands)) {
    refuse_subscripts(subscripts, fmt::format("each of the {} operands, at most 64, needs a term", operands.size()));
  }
  DType dtype = DType::boolean;
  for (const Array& operand : operands) dtype = promote_types(dtype, operand.dtype());
  Contraction job;
  std::string used;
  std::int64_t most_unnamed = 0;
  for (std::size_t start = 0; const Array& operand : operands) {
    const std::string term = inputs.substr(start, inputs.find(',', start) - start);
    start += term.size() + 1;
    const std::int64_t unnamed = std::clamp<std::int64_t>(operand.ndim() + 3 - std::ssize(term), 0, max_axes);
    const std::string labels = spelled_out(subscripts, term, unnamed);
    if (std::ssize(labels) != operand.ndim()) {
      refuse_subscripts(subscripts, fmt::format("'{}' does not fit shape {}", term, shape_text(operand.shape())));
    }
    most_unnamed = std::max<std::int64_t>(most_unnamed, std::ssize(among(labels, unnamed_labels)));
    used += labels;
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      const std::int64_t own = operand.shape()[axis];
      std::int64_t& length = job.lengths.emplace(labels[axis], own).first->second;
      if (length != 1 && own != 1 && length != own) {
        refuse_subscripts(subscripts, fmt::format("axis {} of shape {} meets one of length {}", axis,
                                                  shape_text(operand.shape()), length));
      }
      if (own != 1) length = own;
    }
    job.terms.push_back(without_repeats(subscripts, {astype(operand, dtype), labels}));
  }
  if (arrow != std::string::npos) job.result = spelled_out(subscripts, text.substr(arrow + 2), most_unnamed);
  for (const auto& [label, length] : job.lengths) {
    const bool is_unnamed = has_label(unnamed_labels, label);
    if (arrow == std::string::npos && (is_unnamed || std::ranges::count(used, label) == 1)) job.result += label;
    if (is_unnamed && !has_label(job.result, label)) refuse_subscripts(subscripts, "the result lacks '...'");
  }
  for (const char label : job.result) {
    if (has_label(used, label) && std::ranges::count(job.result, label) == 1) continue;
    refuse_subscripts(subscripts, fmt::format("the result's '{}' is repeated, or in no operand", label));
  }
  return job;
}

/// An axis of length 1 that broadcasts is as good as absent.
Labelled without_broadcast_axes(const Labelled& term, const Lengths& lengths) {
  std::string gone;
  for (std::size_t axis = 0; axis < term.labels.size(); ++axis) {
    if (term.array.shape()[axis] != lengths.at(term.labels[axis])) gone += term.labels[axis];
  }
  return gone.empty() ? term : Labelled{squeeze(term.array, axes_of(term, gone)), without(term.labels, gone)};
}

Array evaluate_contraction(Contraction job) {
  std::vector<Labelled>& terms = job.terms;
  for (Labelled& term : terms) term = without_broadcast_axes(term, job.lengths);
  const auto needed_after = [&](std::size_t i, std::size_t j) {
    std::string needed = job.result;
    for (std::size_t k = 0; k < terms.size(); ++k) needed += k == i || k == j ? "" : terms[k].labels;
    return needed;
  };
  while (terms.size() > 1) {
    std::tuple<double, std::size_t, std::size_t> best{real_infinity, 0, 1};
    for (std::size_t j = 1; j < terms.size(); ++j) {
      for (std::size_t i = 0; i < j; ++i) {
        const std::string both = terms[i].labels + without(terms[j].labels, terms[i].labels);
        double size = 1;
        for (const char label : among(both, needed_after(i, j))) size *= static_cast<double>(job.lengths.at(label));
        best = std::min(best, {size, i, j});
      }
    }
    const auto [size, i, j] = best;
    terms[i] = contracted(terms[i], terms[j], needed_after(i, j), job.lengths);
    terms.erase(terms.begin() + static_cast<std::ptrdiff_t>(j));
  }
  const Labelled last = summed_down(terms[0], job.result);
  return transpose(last.array, axes_of(last, job.result));
}

Array tensordot_as_in_numpy(const Array& a, const Array& b, const std::vector<Shape>& axes) {
  const auto narrowed = [](const Shape& given) {
    std::vector<int> list;
    for (const std::int64_t axis : given) list.push_back(static_cast<int>(std::clamp<std::int64_t>(axis, -99, 99)));
    return list;
  };
  if (axes.size() == 2) return tensordot(a, b, narrowed(axes[0]), narrowed(axes[1]));
  const std::vector<int> given = axes.size() == 1 ? narrowed(axes[0]) : std::vector<int>();
  if (given.size() == 2) return tensordot(a, b, {given[0]}, {given[1]});
  if (given.size() != 1) throw ValueError("tensordot: axes must be a count, or the axes of each operand");
  require_count("tensordot", given[0]);
  std::vector<int> last(given[0]);
  std::vector<int> first(given[0]);
  std::iota(last.begin(), last.end(), -given[0]);
  std::iota(first.begin(), first.end(), 0);
  return tensordot(a, b, last, first);
}

}  // namespace

Array einsum(std::string_view subscripts, const std::vector<Array>& operands) {
  return evaluate_contraction(read_contraction(subscripts, operands));
}

Array tensordot(const Array& a, const Array& b, const std::vector<int>& axes_of_a, const std::vector<int>& axes_of_b) {
  const std::string left = std::string("abcdefgh").substr(0, a.ndim());
  std::string right = std::string("ijklmnop").substr(0, b.ndim());
  bool fit = axes_of_a.size() == axes_of_b.size();
  for (std::size_t k = 0; fit && k < axes_of_a.size(); ++k) {
    const std::size_t one = resolve_axis("tensordot", axes_of_a[k], a.shape());
    const std::size_t other = resolve_axis("tensordot", axes_of_b[k], b.shape());
    fit = a.shape()[one] == b.shape()[other] && !has_label(right, left[one]) && !has_label(left, right[other]);
    right[other] = left[one];
  }
  if (fit) return einsum(left + "," + right, {a, b});
  throw ShapeError(fmt::format("tensordot: the chosen axes of shapes {} and {} do not pair off", shape_text(a.shape()),
                               shape_text(b.shape())));
}

IB_FUNCTIONS(einsum, "linalg") {
  rows.add(
      [](const std::string& subscripts, const std::vector<Array>& operands) { return einsum(subscripts, operands); },
      "einsum(subscripts, operands: rest)",
      "Einstein's summation. Operands are contracted in pairs, the one with the smallest result first: by `vecdot` "
      "if all their axes pair off, and else by `matmul`.",
      "rows: 'ij,kj,k->i', w, w, w[:, 0]");
  rows.add(tensordot_as_in_numpy, "tensordot(a, b, /, axes=2)",
           "`einsum` over the last `axes` of `a` and the first of `b`, or over two lists of axes.",
           "rows: w, w, ([1], [1])");
}

}  // namespace isobit
