#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

namespace isobit {

/// Owns a file descriptor. Calls that a signal interrupts are resumed; failures throw `IoError`.
class Descriptor {
 public:
  Descriptor() = default;
  /// Takes the result of `open` or the like, which may be -1.
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] bool is_open() const { return number_ >= 0; }
  [[nodiscard]] int number() const { return number_; }

  /// Returns how many bytes came, which is fewer than asked for only at the end of the file. With a `position`, it
  /// reads there, and leaves its own alone.
  [[nodiscard]] std::size_t read(std::span<std::byte> destination, std::optional<std::uint64_t> position = {}) const;
  void write(std::span<const std::byte> bytes) const;

  /// Unlike the destructor, reports the write errors that network file systems hold back until now.
  void close();

 private:
  int number_ = -1;
};

}  // namespace isobit
