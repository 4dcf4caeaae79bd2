#include "io/descriptor.hpp"

#include <unistd.h>

#include "io/file_error.hpp"

namespace isobit {

Descriptor::~Descriptor() {
  if (is_open()) ::close(number_);
}

std::size_t Descriptor::read(std::span<std::byte> destination, std::optional<std::uint64_t> position) const {
  std::size_t done = 0;
  while (done < destination.size()) {
    const std::span rest = destination.subspan(done);
    const ssize_t count = position ? ::pread(number_, rest.data(), rest.size(), static_cast<off_t>(*position + done))
                                   : ::read(number_, rest.data(), rest.size());
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw_errno("cannot read");
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return done;
}

void Descriptor::write(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw_errno("cannot write");
    if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void Descriptor::close() {
  if (::close(std::exchange(number_, -1)) != 0 && errno != EINTR) throw_errno("cannot write");
}

}  // namespace isobit
