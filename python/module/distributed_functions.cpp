// Partial results, sharded arrays and communicators. Python holds a sharded array as its shards and its axis.

#include "call.hpp"
#include "isobit/communicator.hpp"
#include "isobit/sharded.hpp"

namespace isobit::python {
namespace {

using Name = std::string_view;
using Shards = std::vector<Array>;

/// Calls the methods of a Python object with views of the memory. Python keeps that object until it has closed the
/// communicator.
class PythonTransport final : public Transport {
 public:
  explicit PythonTransport(nb::handle object) : object_(object) {
    const Locked gil;
    rank_ = nb::cast<int>(object_.attr("rank"));
    size_ = nb::cast<int>(object_.attr("size"));
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void add(std::span<std::int64_t> values) override { call("add", {std::as_bytes(values)}); }
  void maximum(std::span<std::int64_t> values) override { call("maximum", {std::as_bytes(values)}); }
  void leave(std::span<std::int64_t> values) override { call("leave", {std::as_bytes(values)}); }
  void all_gather(std::span<const std::byte> own, std::span<std::byte> all) override { call("all_gather", {own, all}); }
  void all_to_all(std::span<const std::byte> sent, std::span<std::byte> received) override {
    call("all_to_all", {sent, received});
  }

 private:
  void call(const char* method, std::initializer_list<std::span<const std::byte>> buffers) const {
    const Locked gil;
    nb::list views;
    for (const std::span<const std::byte> buffer : buffers) {
      // All writable, since PyTorch has no other kind.
      auto* start = const_cast<char*>(reinterpret_cast<const char*>(buffer.data()));
      PyObject* view = PyMemoryView_FromMemory(start, std::ssize(buffer), PyBUF_WRITE);
      if (view == nullptr) throw nb::python_error();
      views.append(nb::steal(view));
    }
    call_python(nb::getattr(object_, method), nb::tuple(views));
  }

  nb::handle object_;
  int rank_ = 0;
  int size_ = 0;
};

Value describe(const Partial& partial) {
  return tuple({Handle{partial}, dtype_name(partial.dtype()), partial.shape(), partial.count(), partial.has_squares()});
}

Value describe(const Sharded& array) { return tuple({array.shards(), array.axis(), array.shape()}); }

Array round_partial(const Handle& handle, Name name, std::int64_t ddof) {
  const auto& partial = handle.as<Partial>();
  if (name == "sum") return partial.sum();
  if (name == "mean") return partial.mean();
  if (name == "var") return partial.var(ddof);
  if (name == "std") return partial.stddev(ddof);
  if (name == "norm") return partial.norm();
  if (name == "nansum") return partial.nansum();
  if (name == "nanmean") return partial.nanmean();
  return name == "nanvar" ? partial.nanvar(ddof) : partial.nanstd(ddof);
}

void add_partials(nb::module_& m) {
  define(m, "partial_sum", [](const Array& a, const Axes& axes, bool keepdims, bool squares) {
    return describe(squares ? partial_moments(a, axes, keepdims) : partial_sum(a, axes, keepdims));
  });
  define(m, "partial_vecdot", [](const Array& a, const Array& b, int axis, bool keepdims) {
    return describe(partial_vecdot(a, b, axis, keepdims));
  });
  define(m, "partial_dot", [](const Array& a, const Array& b) { return describe(partial_dot(a, b)); });
  define(m, "partial_merge", [](const std::vector<Handle>& handles) {
    std::vector<Partial> partials;
    partials.reserve(handles.size());
    for (const Handle& handle : handles) partials.push_back(handle.as<Partial>());
    return describe(merge(partials));
  });
  define(m, "partial_from_bytes",
         [](std::span<const std::byte> bytes) { return describe(Partial::from_bytes(bytes)); });
  define(m, "partial_to_bytes", [](const Handle& partial) {
    const std::vector<std::byte> bytes = partial.as<Partial>().to_bytes();
    return from_bytes(bytes, {std::ssize(bytes)}, DType::u8, Device::cpu());
  });
  define(m, "partial_round", round_partial);
}

Array reduce_shards(const Shards& shards, int cut, Name name, const Axes& axes, std::int64_t ddof, bool keepdims) {
  const Sharded array(shards, cut);
  if (name == "sum") return array.sum(axes, keepdims);
  if (name == "mean") return array.mean(axes, keepdims);
  if (name == "var") return array.var(axes, ddof, keepdims);
  if (name == "std") return array.stddev(axes, ddof, keepdims);
  if (name == "norm") return array.norm(axes, keepdims);
  return name == "min" ? array.min(axes, keepdims) : array.max(axes, keepdims);
}

/// An operand with no cut is one plain array.
Value map_python_function(nb::handle function, const std::vector<Shards>& arrays,
                          const std::vector<std::optional<int>>& cuts) {
  std::vector<ShardedOperand> operands;
  for (std::size_t k = 0; k < arrays.size(); ++k) {
    const std::optional<int>& cut = cuts.at(k);
    operands.push_back(cut ? ShardedOperand(Sharded(arrays[k], *cut)) : ShardedOperand(arrays[k].at(0)));
  }
  const ShardFunction on_shard = [function](std::span<const Array> parts) {
    const Locked gil;
    const nb::object result = call_python(function, Value(Shards(parts.begin(), parts.end())).to_python());
    const Array* array = unwrap(result);
    if (array == nullptr) throw nb::type_error("map_shards: the function must return an array");
    return *array;
  };
  return describe(map_shards(on_shard, std::span<const ShardedOperand>(operands)));
}

/// The other operand is `other`, or else sharded too.
Value operate_on_shards(Name name, const Shards& shards, int cut, const std::optional<Operand>& other,
                        const Shards& other_shards, int other_cut, bool is_reflected) {
  std::vector<std::variant<Sharded, Operand>> operands{Sharded(shards, cut)};
  if (other) {
    operands.emplace_back(*other);
  } else {
    operands.emplace_back(Sharded(other_shards, other_cut));
  }
  if (is_reflected) std::swap(operands[0], operands[1]);
  return describe(call_on_shards(name, operands));
}

void add_shards(nb::module_& m) {
  define(m, "sharded_binary", operate_on_shards);
  define(m, "sharded_from", [](const Shards& shards, int cut) { return describe(Sharded(shards, cut)); });
  define(m, "shard", [](const Array& a, const std::vector<Device>& devices, int cut, const Shape& lengths) {
    return describe(shard(a, devices, cut, lengths));
  });
  define(m, "sharded_gather", [](const Shards& shards, int cut, const std::optional<Device>& device) {
    return Sharded(shards, cut).gather(device);
  });
  define(m, "sharded_eval", [](const Shards& shards, int cut) { return describe(Sharded(shards, cut).eval()); });
  define(m, "sharded_map", map_python_function);
  define(m, "sharded_reduce", reduce_shards);
  define(m, "sharded_partial", [](const Shards& shards, int cut, const Axes& axes, bool keepdims, bool squares) {
    const Sharded array(shards, cut);
    return describe(squares ? array.partial_moments(axes, keepdims) : array.partial_sum(axes, keepdims));
  });
  define(m, "sharded_vecdot",
         [](const Shards& a, int a_cut, const Shards& b, int b_cut, std::optional<int> axis, bool keepdims) {
           const Sharded x(a, a_cut);
           return axis ? x.vecdot(Sharded(b, b_cut), *axis, keepdims) : x.dot(Sharded(b, b_cut));
         });
}

Array reduce_ranks(const Handle& handle, Name name, const Array& local, const Axes& axes, std::int64_t ddof,
                   bool keepdims) {
  const auto& ranks = handle.as<Communicator>();
  if (name == "sum") return ranks.sum(local, axes, keepdims);
  if (name == "mean") return ranks.mean(local, axes, keepdims);
  if (name == "var") return ranks.var(local, axes, ddof, keepdims);
  return name == "std" ? ranks.stddev(local, axes, ddof, keepdims) : ranks.norm(local, axes, keepdims);
}

void add_ranks(nb::module_& m) {
  define(m, "ranks_open",
         [](nb::handle transport) { return Handle{Communicator(std::make_shared<PythonTransport>(transport))}; });
  define(m, "ranks_close", [](const Handle& ranks, Name reason) {
    ranks.as<Communicator>().close(reason);
    return Value();
  });
  define(m, "ranks_reduce", reduce_ranks);
  define(m, "ranks_dot",
         [](const Handle& ranks, const Array& a, const Array& b) { return ranks.as<Communicator>().dot(a, b); });
  define(m, "ranks_all_reduce",
         [](const Handle& ranks, const Array& local) { return ranks.as<Communicator>().all_reduce(local); });
  define(m, "ranks_merge", [](const Handle& ranks, const Handle& local) {
    return describe(ranks.as<Communicator>().merge(local.as<Partial>()));
  });
  define(m, "ranks_fail", [](const Handle& ranks, Name reason) -> Value { ranks.as<Communicator>().fail(reason); });
  define(m, "local_device", [](std::optional<int> local_rank) { return local_device(local_rank).name(); });
}

}  // namespace

void add_distributed_functions(nb::module_& module) {
  add_partials(module);
  add_shards(module);
  add_ranks(module);
}

}  // namespace isobit::python
