#include "tape.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <unordered_map>

#include "../gil.hpp"

namespace isobit::python::torch {
namespace {

using Held = std::shared_ptr<const MadeTensor>;

/// The tensors of one replay. It is made and ends with the GIL; its methods take that themselves.
class TapeMemory final : public GuestMemory {
 public:
  explicit TapeMemory(Device device) : device_(std::move(device)) {}
  TapeMemory(const TapeMemory&) = delete;
  TapeMemory& operator=(const TapeMemory&) = delete;
  ~TapeMemory() { in_use_.clear(); }

  void* allocate(const Shape& shape, DType dtype) override {
    Held held = make(shape, contiguous_strides(shape), dtype);
    void* const data = held->data;
    in_use_.insert_or_assign(data, InUse{std::move(held), shape, dtype});
    return data;
  }
  void release(void* data) noexcept override { in_use_.erase(data); }
  [[nodiscard]] bool serves_captures() const override { return true; }

  Held make(const Shape& shape, const Strides& strides, DType dtype) {
    const Locked gil;
    free_ended();
    return hold(make_tensor(device_, shape, strides, dtype));
  }

  /// The last holder may lack the GIL, or have a lock of the library's, so the tensor then waits for `free_ended`.
  Held hold(MadeTensor made) {
    return {new MadeTensor(std::move(made)), [this](MadeTensor* ended) {
              ended_.push_back(std::move(ended->tensor));
              delete ended;
            }};
  }

  /// Needs the GIL.
  void free_ended() { ended_.clear(); }

  /// A tensor of this form, if that is all of what `allocate` made, and nothing has claimed it yet.
  Held claim(const MemoryView& view) {
    const auto found = in_use_.find(view.data);
    if (found == in_use_.end()) return nullptr;
    auto& [held, shape, dtype, is_claimed] = found->second;
    if (dtype != view.dtype || size_of(shape) != size_of(view.shape) || std::exchange(is_claimed, true)) return nullptr;
    if (shape == view.shape && contiguous_strides(shape) == view.strides) return held;
    const Locked gil;
    return hold({bridge().reinterpret(held->tensor, tuple_of(view.shape), tuple_of(view.strides), 0), held->data});
  }

 private:
  struct InUse {
    Held held;
    Shape shape;
    DType dtype;
    bool is_claimed = false;
  };

  Device device_;
  std::vector<nb::object> ended_;
  std::unordered_map<const void*, InUse> in_use_;
};

std::vector<int> slowest_first(const Strides& strides) {
  std::vector<int> order(strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int axis) { return strides[axis]; });
  return order;
}

/// A view of a lazy array rebuilds its graph, so none is taken where a reshape would do.
Array permuted(const Array& values, const std::vector<int>& order) {
  std::vector<int> long_axes;
  std::ranges::copy_if(order, std::back_inserter(long_axes), [&](int axis) { return values.shape()[axis] != 1; });
  return std::ranges::is_sorted(long_axes) ? values : transpose(values, order);
}

/// What `to` would show if the values lay as `from` says. Both cover all of the memory, and `to` may repeat it.
Array viewed_as(const Array& values, const MemoryView& from, const MemoryView& to) {
  Shape distinct = to.shape;
  for (std::size_t axis = 0; axis < distinct.size(); ++axis)
    distinct[axis] = to.strides[axis] == 0 ? 1 : distinct[axis];
  std::vector<int> order = slowest_first(to.strides);
  const auto is_long = [&](int axis) { return distinct[axis] != 1; };
  const bool is_in_order = std::ranges::is_sorted(order | std::views::filter(is_long));
  const Array in_memory = permuted(values, slowest_first(from.strides));
  if (is_in_order) return broadcast_to(reshape(in_memory, distinct), to.shape);
  Shape sorted;
  std::vector<int> inverse(order.size());
  for (const int axis : order) {
    inverse[axis] = static_cast<int>(sorted.size());
    sorted.push_back(distinct[axis]);
  }
  return broadcast_to(transpose(reshape(in_memory, sorted), inverse), to.shape);
}

bool is_same_form(const Form& a, const Form& b) {
  return a.offset == b.offset && a.view.shape == b.view.shape && a.view.strides == b.view.strides;
}

struct Slot {
  /// Null while it is lazy.
  Held held;
  std::optional<Array> lazy;
  const Form* original = nullptr;
  /// The latest operand. Those that read the same array share their loads in a fused kernel.
  const Form* read_as = nullptr;
  std::optional<Array> read;
};

/// It is made and ends with the GIL.
class Replay final : public Context {
 public:
  explicit Replay(const Tape& tape)
      : Context(view_of(tape.probe).device),
        tape_(tape),
        home_(device_),
        stream_(stream_of(*bridge().api, home_)),
        memory_(home_),
        slots_(tape.slots) {
    tensor_ = tape.probe;
    if (bridge().worker && home_.kind() == DeviceKind::cpu) device_ = *bridge().worker;
  }

  nb::list run(nb::list& inputs) {
    for (std::size_t k = 0; k < inputs.size(); ++k) slots_.at(k).held = held_from(nb::borrow(inputs[k]), nullptr);
    inputs.clear();
    within_scope([&] {
      for (const Step& step : tape_.steps) run_step(step);
    });
    nb::list outputs;
    for (const std::size_t slot : tape_.outputs) outputs.append(stored(slot).tensor);
    return outputs;
  }

  bool run_on_each(const std::vector<std::vector<MemoryView>>& members) {
    const auto update = [&](std::span<const Array> before) {
      for (std::size_t k = 0; k < before.size(); ++k) slots_.at(k).lazy = before[k];
      for (const Step& step : tape_.steps) run_step(step);
      std::vector<Array> after;
      after.reserve(tape_.outputs.size());
      for (const std::size_t slot : tape_.outputs) after.push_back(slots_[slot].lazy.value());
      return after;
    };
    bool is_done = false;
    if (device_ == home_) within_scope([&] { is_done = scope_->update_each(update, members); });
    return is_done;
  }

 private:
  void within_scope(const std::function<void()>& work) {
    const Unlocked unlocked;
    const GuestScope scope(home_, memory_, stream_);
    scope_ = &scope;
    // No array may outlive the scope, however it ends.
    const auto forget = [](Replay* self) {
      for (Slot& slot : self->slots_) slot = {std::move(slot.held), {}, {}, {}, {}};
      self->updates_.clear();
      self->requirements_.clear();
    };
    const std::unique_ptr<Replay, decltype(forget)> forgets(this, forget);
    work();
  }

  void run_step(const Step& step) {
    step.row != nullptr ? run_row(step) : call(step);
    for (const std::size_t slot : step.ended) slots_[slot] = {};
  }

  /// Needs the GIL.
  Held held_from(nb::object tensor, const MemoryView* expected) {
    MemoryView view = view_of(tensor);
    void* const data = const_cast<void*>(view.data);
    if (expected != nullptr) {
      view.data = nullptr;
      check(have_same_places(view, *expected) || size_of(view.shape) + size_of(expected->shape) == 0,
            "an operator's result has another shape or layout than when it was compiled");
    }
    recycle(std::move(view));
    return memory_.hold({std::move(tensor), data});
  }

  [[nodiscard]] const MadeTensor& stored(std::size_t slot) const {
    check(slots_[slot].held != nullptr, "the tape needs the memory of a value that it does not store");
    return *slots_[slot].held;
  }

  [[nodiscard]] MemoryView memory_of(const Form& form) const {
    MemoryView view = form.view;
    view.data = static_cast<const std::byte*>(stored(form.slot).data) + form.offset * item_size(view.dtype);
    view.owner = slots_[form.slot].held;
    return view;
  }

  Array values_of(const Form& form) {
    Slot& slot = slots_[form.slot];
    if (slot.lazy && form.is_original) return *slot.lazy;
    if (!slot.read || !is_same_form(*slot.read_as, form)) {
      slot.read =
          slot.lazy ? viewed_as(*slot.lazy, slot.original->view, form.view) : scope_->read(memory_of(form)).to(device_);
      slot.read_as = &form;
    }
    return *slot.read;
  }

  Held store(const Array& computed, MemoryView wanted, Keeping keeping) {
    const Array values = computed.to(home_);
    if (const std::optional<MemoryView> found = keeping == Keeping::apart ? std::nullopt : GuestScope::find(values)) {
      wanted.data = found->data;
      if (Held claimed = have_same_places(*found, wanted) ? memory_.claim(wanted) : nullptr) return claimed;
    }
    Held made = memory_.make(wanted.shape, wanted.strides, wanted.dtype);
    wanted.data = made->data;
    scope_->write(values, wanted);
    return made;
  }

  void run_row(const Step& step) {
    const Row& row = *step.row;
    std::vector<Argument> arguments = step.arguments;
    for (const auto& [place, form] : step.operands) {
      arguments[place].view = form.view;
      arguments[place].values = values_of(form);
    }
    out_ = row.operands > 0 && !step.results.empty() ? &step.results[0].form.view : nullptr;
    const std::optional<DType> dtype = promote(row, arguments, device_);
    Results results = row.function(*this, arguments);
    if (dtype) results[0].values = astype(results[0].values.value(), *dtype);
    // What still refers to an operand would have a product store itself beside its epilogue.
    for (Argument& argument : arguments) argument.values.reset();
    const std::vector<std::pair<const Argument*, Array>> updates = std::exchange(updates_, {});
    std::vector<MemoryView> updated;
    for (const auto& update : updates) {
      const auto place = static_cast<std::size_t>(update.first - arguments.data());
      const Form& form = std::ranges::find(step.operands, place, &std::pair<std::size_t, Form>::first)->second;
      updated.push_back(memory_of(form));
      slots_[form.slot].read.reset();
    }
    for (const std::size_t slot : step.ended) slots_[slot] = {};

    for (const Array& holds : std::exchange(requirements_, {})) {
      const Held held = store(holds, {nullptr, DType::boolean, {}, {}, home_}, Keeping::stored);
      const Locked gil;
      bridge().assert_later(held->tensor);
    }
    for (const auto& [place, form, keeping] : step.results) {
      // The form in place rounds once more, to the type of its tensor.
      Array values = astype(std::exchange(results.at(place).values, std::nullopt).value(), form.view.dtype);
      check(values.shape() == form.view.shape, "a row's result has another shape than when it was compiled");
      Slot& slot = slots_[form.slot];
      slot.original = &form;
      if (keeping == Keeping::lazy) {
        slot.lazy = std::move(values);
      } else {
        slot.held = store(values, form.view, keeping);
      }
    }
    for (std::size_t k = 0; k < updates.size(); ++k) {
      scope_->write(astype(updates[k].second, updated[k].dtype).to(home_), updated[k]);
    }
  }

  void call(const Step& step) {
    // It may write to them.
    for (const auto& [place, form] : step.operands) slots_[form.slot].read.reset();
    const Locked gil;
    memory_.free_ended();
    nb::list operands;
    for (const auto& [place, form] : step.operands) {
      const nb::object& tensor = stored(form.slot).tensor;
      operands.append(form.is_original ? tensor
                                       : bridge().reinterpret(tensor, tuple_of(form.view.shape),
                                                              tuple_of(form.view.strides), form.offset));
    }
    const nb::object results = call_python(step.held, nb::tuple(operands));
    for (const auto& [place, form, keeping] : step.results) {
      slots_[form.slot].held = held_from(results[place], &form.view);
    }
  }

  const Tape& tape_;
  /// That of the tensors, which `device_` may stand in for.
  Device home_;
  std::optional<CudaStream> stream_;
  TapeMemory memory_;
  std::vector<Slot> slots_;
  const GuestScope* scope_ = nullptr;
};

bool is_dense(const MemoryView& view) {
  std::int64_t expected = 1;
  for (const int axis : slowest_first(view.strides) | std::views::reverse) {
    if (view.shape[axis] != 1 && view.strides[axis] != std::exchange(expected, expected * view.shape[axis]))
      return false;
  }
  return true;
}

/// The memory that some tensors span.
class Spans {
 public:
  void add(const MemoryView& view) {
    if (size_of(view.shape) > 0) all_.push_back(bounds_of(view));
  }
  bool meet() {
    std::ranges::sort(all_);
    return std::ranges::adjacent_find(all_, [](const auto& a, const auto& b) { return b.first < a.second; }) !=
           all_.end();
  }

 private:
  std::vector<std::pair<std::uintptr_t, std::uintptr_t>> all_;
};

}  // namespace

nb::list replay(const Tape& tape, nb::list inputs) { return Replay(tape).run(inputs); }

bool replay_on_each(const Tape& tape, const nb::list& members) {
  const Device device = view_of(tape.probe).device;
  std::vector<std::vector<MemoryView>> vectors;
  Spans spans;
  for (const nb::handle member : members) {
    std::vector<MemoryView> views;
    for (const nb::handle tensor : member) views.push_back(view_of(tensor));
    MemoryView model = views.at(0);
    const std::int64_t size = size_of(model.shape);
    for (MemoryView& view : views) {
      model.data = view.data;
      model.dtype = view.dtype;
      if (view.device != device || !have_same_places(view, model) || (size > 0 && !is_dense(view))) return false;
      spans.add(view);
      view.shape.assign(1, size);
      view.strides.assign(1, 1);
    }
    vectors.push_back(std::move(views));
  }
  return !spans.meet() && Replay(tape).run_on_each(vectors);
}

nb::object signature_of(const nb::list& tensors) {
  static const nb::handle requires_grad = PyUnicode_InternFromString("requires_grad");
  static const nb::handle is_leaf = PyUnicode_InternFromString("is_leaf");
  std::vector<std::int64_t> words;
  Spans spans;
  for (const nb::handle tensor : tensors) {
    words.push_back(-1);
    if (tensor.is_none()) continue;
    try {
      if (!is_tensor(tensor) || is_negated(tensor)) return nb::none();
      MemoryView view = view_of(tensor);
      if (view.data == nullptr && size_of(view.shape) > 0) return nb::none();
      const bool has_gradient = nb::getattr(tensor, requires_grad).is(Py_True);
      const int history = !has_gradient ? 0 : nb::getattr(tensor, is_leaf).is(Py_True) ? 1 : 2;
      words.insert(words.end(), {static_cast<std::int64_t>(view.dtype), static_cast<std::int64_t>(view.device.kind()),
                                 view.device.info().index, history});
      words.insert(words.end(), view.shape.begin(), view.shape.end());
      words.insert(words.end(), view.strides.begin(), view.strides.end());
      spans.add(view);
      recycle(std::move(view));
    } catch (const Error&) {
      return nb::none();
    }
  }
  words.push_back(spans.meet() ? -1 : 0);
  return nb::bytes(words.data(), words.size() * sizeof(std::int64_t));
}

}  // namespace isobit::python::torch
