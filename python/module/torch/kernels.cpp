// The functions that PyTorch's dispatcher calls: each binds one overload's arguments to a row.

#include <algorithm>

#include "../call.hpp"
#include "operation.hpp"
#include "tape.hpp"

namespace isobit::python::torch {
namespace {

constexpr std::size_t most_arguments = 16;

const std::vector<Row>& all_rows() {
  static const Rows& rows = *[] {
    auto* made = new Rows;
    for (const auto add : {add_pointwise_rows, add_activation_rows, add_special_rows, add_reduction_rows, add_loss_rows,
                           add_product_rows, add_norm_rows, add_picture_rows, add_filling_rows}) {
      add(*made);
    }
    return made;
  }();
  return rows.all;
}

struct Kernel {
  const Row& row;
  /// Of the schema's arguments. The names are interned.
  nb::tuple names;
  nb::tuple defaults;
  /// Places in the schema: for each of the row's parameters, or -1; and of what is written.
  std::vector<int> parameters;
  std::vector<int> destinations;
  bool is_in_place;
  /// (message, whether PyTorch would take the input, arguments by name), which raises.
  nb::object fail;

  [[nodiscard]] nb::object call(Arguments positional, nb::handle keywords) const {
    std::array<PyObject*, most_arguments> given{};
    if (positional.size() > names.size()) throw nb::type_error("too many arguments");
    for (std::size_t at = 0; at < names.size(); ++at) {
      given.at(at) = at < positional.size() ? positional[at] : PyTuple_GET_ITEM(defaults.ptr(), at);
    }
    for (Py_ssize_t k = 0; keywords && k < PyTuple_GET_SIZE(keywords.ptr()); ++k) {
      const Py_ssize_t at = PySequence_Index(names.ptr(), PyTuple_GET_ITEM(keywords.ptr(), k));
      if (at < 0) throw nb::python_error();
      given.at(at) = *(positional.data() + positional.size() + k);
    }
    const auto chosen = [&](const std::vector<int>& places, std::array<PyObject*, most_arguments>& room) {
      std::ranges::transform(places, room.begin(), [&](int at) { return at < 0 ? nullptr : given.at(at); });
      return std::span(room).first(places.size());
    };
    std::array<PyObject*, most_arguments> read{};
    std::array<PyObject*, most_arguments> written{};
    std::array<std::byte, most_arguments * sizeof(Argument)> room;
    std::pmr::monotonic_buffer_resource lists(room.data(), room.size());
    try {
      return Operation(row, chosen(parameters, read), chosen(destinations, written), is_in_place, lists).run();
    } catch (const Unsupported& error) {
      return report(error, true, given);
    } catch (const ValueError& error) {
      return report(error, false, given);
    } catch (const IndexError& error) {
      return report(error, false, given);
    }
  }

  [[nodiscard]] nb::object report(const Error& error, bool is_valid, std::span<PyObject* const> given) const {
    const nb::dict arguments;
    for (std::size_t at = 0; at < names.size(); ++at) arguments[names[at]] = nb::handle(given[at]);
    return fail(error.what(), is_valid, arguments);
  }
};

PyObject* call_kernel(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) {
  return guarded([&] {
    const auto* kernel = static_cast<const Kernel*>(PyCapsule_GetPointer(self, nullptr));
    return kernel->call({arguments, static_cast<std::size_t>(count)}, keywords);
  });
}

template <auto Function>
nb::object bound(nb::handle self) {
  static PyMethodDef definition{"kernel", reinterpret_cast<PyCFunction>(reinterpret_cast<ErasedFunction>(Function)),
                                METH_FASTCALL | METH_KEYWORDS, nullptr};
  return nb::steal(PyCFunction_New(&definition, self.ptr()));
}

nb::object make_kernel(std::size_t row, nb::tuple names, nb::tuple defaults, const nb::tuple& parameters,
                       const nb::tuple& destinations, bool is_in_place, nb::object fail) {
  if (std::max(names.size(), parameters.size()) > most_arguments || defaults.size() != names.size()) {
    throw nb::value_error("the schema does not fit a kernel");
  }
  const auto places = [](const nb::tuple& items) {
    std::vector<int> numbers;
    for (const nb::handle item : items) numbers.push_back(nb::cast<int>(item));
    return numbers;
  };
  const nb::capsule kernel(new Kernel{all_rows().at(row), std::move(names), std::move(defaults), places(parameters),
                                      places(destinations), is_in_place, std::move(fail)},
                           [](void* held) noexcept { delete static_cast<Kernel*>(held); });
  return bound<call_kernel>(kernel);
}

/// `kernels` are the row "cast", and a function for all else that `copy_` does.
PyObject* call_copy(PyObject* kernels, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) {
  return guarded([&] {
    const bool is_own = count >= 2 && is_own_copy(arguments[0], arguments[1]);
    return nb::steal(sleeping_at_exit([&] {
      return PyObject_Vectorcall(PyTuple_GET_ITEM(kernels, is_own ? 0 : 1), arguments, is_own ? 2 : count,
                                 is_own ? nullptr : keywords);
    }));
  });
}

/// Whether a kernel may take these as they are, past PyTorch's dispatcher.
nb::object are_plain_tensors(Arguments arguments) {
  static const nb::handle requires_grad = PyUnicode_InternFromString("requires_grad");
  bool is_without_modes = false;
  bool are_plain = true;
  for (const nb::handle argument : arguments) {
    if (!is_tensor(argument)) continue;
    const bool is_stored = has_memory(argument);
    refuse_transformed_tensor(argument, is_stored, is_without_modes);
    are_plain = are_plain && is_stored && !nb::getattr(argument, requires_grad).is(Py_True) && !is_negated(argument);
  }
  return nb::bool_(are_plain);
}

/// Reads what isobit/torch/_planning.py writes.
nb::object make_tape(nb::object probe, std::size_t slots, const nb::list& steps, const nb::list& outputs) {
  const auto numbers = []<class Number>(nb::handle items, std::vector<Number>& found) {
    for (const nb::handle item : items) found.push_back(nb::cast<Number>(item));
  };
  const Device device = view_of(probe).device;
  const auto form_of = [&](nb::handle given) {
    Form form{nb::cast<std::size_t>(given[0]),
              {nullptr, dtype_named(given[1]).value(), {}, {}, device},
              nb::cast<std::int64_t>(given[4]),
              nb::cast<bool>(given[5])};
    numbers(given[2], form.view.shape);
    numbers(given[3], form.view.strides);
    return form;
  };
  auto tape = std::make_unique<Tape>(Tape{std::move(probe), slots, {}, {}});
  numbers(outputs, tape->outputs);
  for (const nb::handle given : steps) {
    Step& step = tape->steps.emplace_back();
    step.held = given[1];
    if (!given[0].is_none()) {
      step.row = &all_rows().at(nb::cast<std::size_t>(given[0]));
      for (const nb::handle argument : step.held) read_argument(argument.ptr(), step.arguments.emplace_back());
    }
    for (const nb::handle one : given[2]) step.operands.emplace_back(nb::cast<std::size_t>(one[0]), form_of(one[1]));
    for (const nb::handle one : given[3]) {
      step.results.push_back(
          {nb::cast<std::size_t>(one[0]), form_of(one[1]), static_cast<Keeping>(nb::cast<int>(one[2]))});
    }
    numbers(given[4], step.ended);
  }
  return nb::capsule(tape.release(), [](void* held) noexcept { delete static_cast<Tape*>(held); });
}

const Tape& tape_in(const nb::capsule& capsule) { return *static_cast<const Tape*>(capsule.data()); }

/// Returns the names and the parameters of each row, and whether it is pointwise.
nb::list connect(const nb::kwargs& hooks) {
  Bridge& torch = bridge();
  const auto hook = [&](const char* name) { return nb::object(hooks[name]).release(); };
  torch.tensor_type = hook("tensor_type");
  torch.api = exchange_api_of(torch.tensor_type);
  for (std::size_t k = 0; k < dtype_table.size(); ++k) {
    torch.dtypes.at(k) = nb::object(hooks["module"].attr(std::string(dtype_table.at(k).name).c_str())).release();
  }
  torch.empty_on_cpu = hook("empty_on_cpu");
  torch.empty_on_gpu = hook("empty_on_gpu");
  torch.reinterpret = hook("reinterpret");
  torch.exchange_gpu = hook("exchange_gpu");
  torch.default_dtype = hook("default_dtype");
  torch.draw_seed = hook("draw_seed");
  torch.resize = hook("resize");
  torch.assert_later = hook("assert_later");
  nb::list rows;
  for (const Row& row : all_rows()) {
    rows.append(
        nb::make_tuple(row.names.c_str(), nb::str(row.parameters.data(), row.parameters.size()), row.operands > 0));
  }
  return rows;
}

}  // namespace
}  // namespace isobit::python::torch

void isobit::python::add_torch(nb::module_& module) {
  module.def("connect_torch", torch::connect);
  define_direct(module, "are_plain_tensors", torch::are_plain_tensors);
  module.def("torch_kernel", torch::make_kernel);
  module.def("torch_signature", torch::signature_of);
  module.def("torch_tape", torch::make_tape);
  module.def("replay_tape",
             [](const nb::capsule& tape, nb::list inputs) { return replay(torch::tape_in(tape), std::move(inputs)); });
  module.def("replay_tape_on_each", [](const nb::capsule& tape, const nb::list& members) {
    return replay_on_each(torch::tape_in(tape), members);
  });
  module.def("torch_copy", [](nb::handle cast, nb::handle otherwise) {
    return torch::bound<torch::call_copy>(nb::make_tuple(cast, otherwise));
  });
  module.def("set_torch_choices", [](int rule, const nb::str& worker) {
    torch::bridge().worker.reset();
    if (nb::len(worker) > 0) torch::bridge().worker = Device::open(worker.c_str());
    torch::bridge().accumulate = static_cast<Accumulate>(rule);
  });
}
