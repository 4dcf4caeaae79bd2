#include "isobit/sharing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "core/deferred.hpp"
#include "core/evaluate.hpp"
#include "core/fusion.hpp"
#include "core/kept_inputs.hpp"
#include "core/moving.hpp"
#include "core/rows.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "runtime/exchange/borrow.hpp"
#include "runtime/native_queue.hpp"
#include "runtime/stream_queue.hpp"
#include "runtime/vendor/nvrtc_search.hpp"

namespace isobit {
namespace {

StreamQueue& queue_of(const Device& device) {
  if (StreamQueue* queue = device.backend().stream_queue()) return *queue;
  throw ValueError(fmt::format("{} has no streams: only CUDA devices do", device.name()));
}

struct Loan {
  Buffer buffer;
  Device device;
  std::optional<CudaStream> producer;
  std::shared_ptr<const void> owner;

  Loan(void* start, std::size_t bytes, const MemoryView& view, std::optional<CudaStream> stream)
      : buffer{.handle = start, .capacity = bytes, .sharing = Sharing::borrowed},
        device(view.device),
        producer(stream),
        owner(view.owner) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    if (StreamQueue* queue = device.backend().stream_queue()) queue->await_unless_on(producer);
  }
};

/// How many elements before `data` the lowest one lies, and before the highest one.
std::pair<std::int64_t, std::int64_t> reach_of(const MemoryView& view) {
  std::int64_t below = 0;
  std::int64_t span = 0;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    constexpr std::int64_t limit = std::int64_t{1} << 56;
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(view.strides[axis], view.shape[axis] - 1, &reach) || reach < -limit ||
        reach > limit - span || -reach > limit - span) {
      throw ValueError(fmt::format("borrow: strides {} with shape {} reach beyond any memory", shape_text(view.strides),
                                   shape_text(view.shape)));
    }
    span += std::abs(reach);
    below -= std::min<std::int64_t>(reach, 0);
  }
  return {below, span};
}

/// Gathers the elements byte by byte.
Array copy_misaligned(const MemoryView& view, std::optional<CudaStream> producer) {
  const auto size = static_cast<std::int64_t>(item_size(view.dtype));
  MemoryView bytes = view;
  bytes.dtype = DType::u8;
  for (std::int64_t& stride : bytes.strides) stride *= size;
  bytes.shape.push_back(size);
  bytes.strides.push_back(1);
  return make_dense(view.device, view.dtype, view.shape, dense_buffer(copy(borrow(bytes, producer))));
}

/// Nothing if the array is not stored.
std::optional<Sharing> sharing_of(const Array& array) {
  const auto lock = lock_graph();
  const Recipe& recipe = array.node()->recipe;
  return recipe.buffer ? std::optional(recipe.buffer->sharing.load()) : std::nullopt;
}

}  // namespace

bool is_borrowed(const Array& array) { return sharing_of(array) == Sharing::borrowed; }

void check_addressable(const Device& device) {
  if (device.backend().stream_queue() != nullptr || device.kind() == DeviceKind::cpu) return;
  throw ValueError(fmt::format("the memory of {} cannot be shared; move the array to the cpu", device.name()));
}

void join_stream(const Device& device, std::optional<CudaStream> stream) {
  StreamQueue* queue = device.backend().stream_queue();
  if (queue == nullptr) return;
  const StreamScope scope(device, stream.value_or(queue->stream()));
  queue->join();
}

std::optional<CudaStream> current_stream(const Device& device) {
  const StreamQueue* queue = device.backend().stream_queue();
  return queue == nullptr ? std::nullopt : std::optional(queue->stream());
}

StreamScope::StreamScope(Device device, CudaStream stream)
    : device_(std::move(device)), previous_(queue_of(device_).stream()) {
  start_deferred(device_);
  device_.backend().stream_queue()->choose_stream(stream);
}

StreamScope::~StreamScope() {
  try {
    start_deferred(device_);
  } catch (...) {  // NOLINT(bugprone-empty-catch): it stays deferred, and tells whoever asks for its values.
  }
  device_.backend().stream_queue()->choose_stream(previous_);
}

MemoryView pitched_view(const void* data, DType dtype, const Shape& shape, std::size_t pitch, const Device& device,
                        std::shared_ptr<const void> owner) {
  check_addressable(device);
  check_shape("pitched_view", shape);
  if (shape.empty()) throw ShapeError("pitched_view: the shape needs an axis of rows");
  const std::size_t row_bytes = byte_count(Shape(shape.begin() + 1, shape.end()), dtype);
  if (pitch < row_bytes || pitch % item_size(dtype) != 0 || pitch >> 56 != 0) {
    throw ValueError(
        fmt::format("pitched_view: the pitch must be whole elements of {} and at least a row's {} bytes, "
                    "but is {}",
                    dtype_name(dtype), row_bytes, pitch));
  }
  MemoryView view{data, dtype, shape, row_major_strides(shape).to_vector(), device, std::move(owner)};
  view.strides[0] = static_cast<std::int64_t>(pitch / item_size(dtype));
  const NativeQueue* queue = device.backend().native_queue();
  if (queue == nullptr || element_count(shape) == 0) return view;
  const std::uintptr_t last = std::bit_cast<std::uintptr_t>(data) + (shape[0] - 1) * pitch + row_bytes - 1;
  if (!queue->can_address(data) || !queue->can_address(std::bit_cast<const void*>(last))) {
    throw ValueError(fmt::format("pitched_view: {} rows from {} are not all memory that {} can reach", shape[0], data,
                                 device.name()));
  }
  return view;
}

Array borrow(const MemoryView& view, std::optional<CudaStream> producer) {
  return borrow_view(view, producer, Sharing::borrowed);
}

Array borrow_view(const MemoryView& view, std::optional<CudaStream> producer, Sharing sharing) {
  check_addressable(view.device);
  check_shape("borrow", view.shape);
  if (view.strides.size() != view.shape.size()) {
    throw ShapeError(
        fmt::format("borrow: strides {} do not fit shape {}", shape_text(view.strides), shape_text(view.shape)));
  }
  if (element_count(view.shape) == 0) return make_constant(view.device, view.dtype, view.shape, 0);
  if (view.data == nullptr) {
    throw ValueError(fmt::format("borrow: an array of shape {} has no memory", shape_text(view.shape)));
  }
  // Kernels count on 0 and 1, where Pillow, for one, stores 255. The cast fuses with whatever reads the array.
  if (view.dtype == DType::boolean) {
    MemoryView bytes = view;
    bytes.dtype = DType::u8;
    return astype(borrow_view(bytes, producer, sharing), DType::boolean);
  }
  const std::size_t size = item_size(view.dtype);
  const auto first = std::bit_cast<std::uintptr_t>(view.data);
  const auto [below, span] = reach_of(view);
  const std::uintptr_t start = (first - below * size) / buffer_alignment * buffer_alignment;
  if (first % size != 0) return copy_misaligned(view, producer);

  const std::size_t bytes = (span + 1) * size;
  BufferPtr buffer;
  if (sharing == Sharing::borrowed) {
    release_kept_inputs(view.device, bytes);
    join_stream(view.device, producer);
    auto loan = std::make_shared<Loan>(std::bit_cast<void*>(start), bytes, view, producer);
    const Buffer* lent = &loan->buffer;
    buffer = BufferPtr(std::move(loan), lent);
  } else {
    auto own = std::make_shared<std::pair<Buffer, std::shared_ptr<const void>>>();
    own->first.handle = std::bit_cast<void*>(start);
    own->first.capacity = bytes;
    own->second = view.owner;
    const Buffer* read = &own->first;
    buffer = BufferPtr(std::move(own), read);
  }
  return make_array(view.device, view.dtype, view.shape,
                    {.op = Op::load,
                     .buffer = std::move(buffer),
                     .offset = static_cast<std::int64_t>((first - start) / size),
                     .strides = Strides(view.strides)});
}

MemoryView lend(const Array& array, std::optional<CudaStream> consumer) {
  const Device& device = array.device();
  check_addressable(device);
  Recipe recipe = recipe_of(*eval(array).node());
  start_deferred(device);
  // Consumers compare strides with those of dense arrays, even where they make no difference.
  if (array.size() <= 1) recipe.strides = Strides(array.ndim(), 1);
  for (int axis = array.ndim(); axis-- > 0 && array.size() > 1;) {
    if (array.shape()[axis] != 1) continue;
    const bool is_last = axis + 1 == array.ndim();
    recipe.strides[axis] = is_last ? 1 : std::abs(recipe.strides[axis + 1]) * array.shape()[axis + 1];
  }
  if (device.backend().stream_queue() != nullptr) MemoryPool::mark_lent(*recipe.buffer);
  join_stream(device, consumer);
  const auto* start = static_cast<const std::byte*>(recipe.buffer->handle);
  return {.data = start + recipe.offset * item_size(array.dtype()),
          .dtype = array.dtype(),
          .shape = array.shape(),
          .strides = recipe.strides.to_vector(),
          .device = device,
          .owner = std::move(recipe.buffer)};
}

bool is_sole_reader(const Array& array) {
  const auto lock = lock_graph();
  const BufferPtr& buffer = array.node()->recipe.buffer;
  // The queue that a buffer came from keeps a count of its own.
  return array.node().use_count() == 1 && (!buffer || (buffer.use_count() == 1 && !is_from_another_queue(buffer)));
}

Array as_borrowed(const Array& array) {
  struct Alias {
    explicit Alias(BufferPtr its_original)
        : buffer{.handle = its_original->handle, .capacity = its_original->capacity, .sharing = Sharing::borrowed},
          original(std::move(its_original)) {}
    Buffer buffer;
    BufferPtr original;
  };
  Recipe recipe = recipe_of(*eval(array).node());
  start_deferred(array.device());
  if (array.device().backend().stream_queue() != nullptr) MemoryPool::mark_lent(*recipe.buffer);
  const auto alias = std::make_shared<Alias>(std::move(recipe.buffer));
  recipe.buffer = BufferPtr(alias, &alias->buffer);
  return make_array(array.device(), array.dtype(), array.shape(), std::move(recipe));
}

Array copy(const Array& array) { return make_dense(array.device(), array.dtype(), array.shape(), fresh_buffer(array)); }

Array detach(const Array& array) {
  if (const std::optional<Sharing> sharing = sharing_of(array))
    return *sharing == Sharing::borrowed ? copy(array) : array;
  return reads_memory(array) ? eval(array) : array;
}

void add_nvrtc_folder(const std::string& folder) { vendor::add_nvrtc_search_folder(folder); }

IB_FUNCTIONS(sharing, "rearranging") {
  rows.add(copy, "copy(a)", "The same values in new memory, in row-major order.", "columns: a.T").method();
}

}  // namespace isobit
