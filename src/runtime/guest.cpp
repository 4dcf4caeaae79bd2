#include "runtime/guest.hpp"

#include "base/shape.hpp"

namespace isobit {

constinit thread_local const GuestScope* Guest::scope = nullptr;

BufferPtr Guest::allocate(const Backend& backend, const Shape& shape, DType dtype) {
  if (scope == nullptr || &scope->device_.backend() != &backend || element_count(shape) == 0) return nullptr;
  struct Lease {
    Buffer buffer{nullptr, 0};
    GuestMemory* memory = nullptr;
    ~Lease() {
      if (buffer.handle != nullptr) memory->release(buffer.handle);
    }
  };
  auto lease = std::make_shared<Lease>();
  Buffer& buffer = lease->buffer;
  lease->memory = &scope->memory_;
  buffer.capacity = byte_count(shape, dtype);
  buffer.handle = scope->memory_.allocate(shape, dtype);
  return {std::move(lease), &buffer};
}

}  // namespace isobit
