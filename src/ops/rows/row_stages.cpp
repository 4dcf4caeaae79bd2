#include "ops/rows/row_stages.hpp"

#include <algorithm>
#include <utility>

#include "core/deferred.hpp"
#include "core/evaluate.hpp"
#include "core/fusion.hpp"
#include "core/map_job.hpp"
#include "isobit/elementwise.hpp"

namespace isobit {
namespace {

/// A stage that something reads before its job has been queued, or after.
class StageAlone final : public Deferred {
 public:
  StageAlone(Array values, ReducedAxes axes, const std::optional<Reducer>& reducer)
      : values_(std::move(values)), axes_(std::move(axes)), reducer_(reducer) {}

  void queue(const Device& device, BufferPtr out, const Epilogue* epilogue) const override {
    const Array outcome = reducer_ ? reduce({&values_, 1}, axes_, *reducer_) : values_;
    if (epilogue == nullptr) {
      const Recipe place{.op = Op::load, .buffer = std::move(out), .strides = row_major_strides(outcome.shape())};
      std::ignore = try_to_store(outcome, place);
      return;
    }
    Pass pass = epilogue->pass;
    pass.buffers[epilogue->stream] = dense_buffer(outcome);
    device.backend().queue(MapJob{pass, epilogue->outputs});
  }

  [[nodiscard]] double kept_bytes() const override { return 0; }

 private:
  Array values_;
  ReducedAxes axes_;
  std::optional<Reducer> reducer_;
};

std::optional<int> first_axis_of_rows(const Array& input, const ReducedAxes& axes) {
  const Shape& shape = input.shape();
  int first = input.ndim();
  std::int64_t length = 1;
  for (; first > 0 && (axes.contains(first - 1) || shape[first - 1] == 1); --first) length *= shape[first - 1];
  for (int axis = 0; axis < first; ++axis) {
    if (axes.contains(axis) && shape[axis] != 1) return std::nullopt;
  }
  if (length < 2 || input.size() == 0) return std::nullopt;
  // One core, or one group, takes a whole row. Only CUDA's threads can share the integer path.
  const bool is_opencl = input.device().kind() == DeviceKind::opencl;
  if (length > (is_opencl ? 1 << 14 : std::clamp<std::int64_t>(input.size() / length << 12, 1 << 15, 1 << 18))) {
    return std::nullopt;
  }
  Pass pass = fuse({&input, 1}, shape, Outputs::reduced);
  rearrange(pass.layout, given_order(input.ndim()), first, true);
  return pass.layout.runs_across_outputs() ? std::nullopt : std::optional(first);
}

}  // namespace

RowStages::RowStages(std::string_view caller, const Array& input, const Axes& axes)
    : axes_(caller, input.shape(), axes, true), first_reduced_(first_axis_of_rows(input, axes_)) {}

Array RowStages::count(const Array& marks) {
  return reduce(astype(marks, DType::i64), {.kind = ReducerKind::wrapping_sum, .dtype = DType::i64});
}

Array RowStages::per_row(const Array& values) { return first_reduced_ ? defer(values, std::nullopt) : eval(values); }

Array RowStages::reduce(const Array& values, const Reducer& reducer) {
  // The limbs of such a variance would pass the stack that a GPU's threads have anyway.
  const bool is_wide =
      reducer.has_moments() && reducer.dtype == DType::f64 && values.device().kind() != DeviceKind::cpu;
  return first_reduced_ && !is_wide ? defer(values, reducer) : isobit::reduce({&values, 1}, axes_, reducer);
}

Array RowStages::defer(const Array& values, const std::optional<Reducer>& reducer) {
  Shape shape = axes_.kept_shape();
  Recipe recipe{.op = Op::load,
                .deferred = std::make_shared<StageAlone>(values, axes_, reducer),
                .strides = row_major_strides(shape)};
  Array outcome = make_array(values.device(), values.dtype(), std::move(shape), std::move(recipe));
  return stages_.push_back({values, reducer, std::move(outcome)}).outcome;
}

BufferPtr RowStages::queue(const Array* result, std::initializer_list<const Array*> kept) {
  const Shape& shape = axes_.input_shape();
  const Device& device = stages_.front().values.device();
  InlineVector<Array, max_program_outputs> roots;
  for (const Stage& stage : stages_) roots.push_back(stage.values);
  if (result != nullptr) roots.push_back(*result);
  DeferredStreams deferred;
  Pass pass = fuse(roots, shape, Outputs::stored, deferred);
  rearrange(pass.layout, given_order(static_cast<int>(shape.size())), first_reduced_.value_or(0), true);

  RowsJob job{.pass = pass};
  for (const Stage& stage : stages_) {
    RowStage& added = job.stages.push_back({.reducer = stage.reducer});
    const auto stream = std::ranges::find(deferred, stage.outcome.node(), &DeferredStreams::value_type::second);
    if (stream != deferred.end()) {
      added.stream = feed_stream(pass, stream->first);
      deferred.erase(stream);
    }
    const auto is_it = [&](const Array* array) { return array != nullptr && array->node() == stage.outcome.node(); };
    if (std::ranges::any_of(kept, is_it)) added.out = allocate_for(device, stage.outcome.shape(), stage.values.dtype());
  }
  store_streams(pass, deferred);
  if (result != nullptr) job.result = allocate_for(device, shape, result->dtype());
  device.backend().queue(job);
  for (std::size_t k = 0; k < stages_.size(); ++k) {
    if (job.stages[k].out) settle_deferred(*stages_[k].outcome.node(), job.stages[k].out);
  }
  return job.result;
}

Array RowStages::finish(const Array& result, std::initializer_list<const Array*> kept) {
  return stages_.empty() ? result : make_dense(result.device(), result.dtype(), result.shape(), queue(&result, kept));
}

void RowStages::store(std::initializer_list<const Array*> kept) {
  if (!stages_.empty()) queue(nullptr, kept);
}

}  // namespace isobit
