#pragma once

#include <optional>

#include "isobit/dlpack.hpp"
#include "objects.hpp"

// Arrays of other libraries, through Python's side of DLPack, and ours through the buffer protocol.

namespace isobit::python {

/// DLPack's table of C functions, which spare a call the Python protocol and tell us the producer's stream.
struct ExchangeApi {
  std::uint32_t major;
  std::uint32_t minor;
  const ExchangeApi* older;
  void* allocate;
  int (*to_tensor)(void* object, DLManagedTensorVersioned** tensor);
  int (*to_object)(DLManagedTensorVersioned* tensor, void** object);
  int (*view)(void* object, void* tensor);
  int (*current_stream)(std::int32_t type, std::int32_t index, void** stream);
};

/// Null if the type has none. These need the GIL.
const ExchangeApi* exchange_api_of(nb::handle type);
const Device& open_device(DlpackDevice device);
inline constexpr DlpackDevice host_memory{1, 0};
/// The producer's current stream, on a CUDA device.
std::optional<CudaStream> stream_of(const ExchangeApi& api, const Device& device);

/// Throws where PyTorch would go wrong by not seeing our work. The flag starts false, and spares further tensors.
void refuse_transformed_tensor(nb::handle tensor, bool has_memory, bool& is_without_modes);

/// The foreign arrays that one call reads.
class Loans {
 public:
  /// An array over the object's memory. Nothing if DLPack cannot describe the object. Unless `tracks_gradients`, a
  /// tensor that needs a gradient is an error, since the result would silently lack one.
  std::optional<Array> borrow(nb::handle object, bool tracks_gradients = false);

  /// One of our arrays whose memory another library holds too.
  Array borrow_back(const Array& shared);

  /// Queues the rest of the call on `stream`, unless it has one. Returns whether it is now there.
  bool adopt(const Device& device, CudaStream stream);

  /// Frees a result of borrowed memory, and waits until what is not ordered by a stream has been read. Needs no GIL.
  void settle(Value& result) const;

 private:
  std::optional<Array> borrow_anew(nb::handle object, bool tracks_gradients);
  std::optional<Array> borrow_through_python(nb::handle object);
  std::optional<Array> borrow_through(const ExchangeApi& api, nb::handle object);

  bool any_ = false;
  bool is_without_torch_modes_ = false;
  std::optional<StreamScope> scope_;
  std::optional<std::pair<Device, CudaStream>> adopted_;
  std::vector<Device> awaited_;
  /// The last object that was borrowed, and its array: `f(a, a)` then reads one input.
  std::optional<std::pair<nb::object, Array>> last_;
};

/// What an export gives out: the array's own memory if a write to it can reach nothing else, and otherwise a copy.
Array exported(ArrayObject& object);

/// Throws with the reason where the protocol cannot describe the array.
void fill_buffer(ArrayObject& object, Py_buffer& buffer, int flags);
void release_buffer(Py_buffer& buffer);

}  // namespace isobit::python
