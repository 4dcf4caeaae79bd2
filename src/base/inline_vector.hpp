#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

namespace isobit {

/// A vector that never allocates, as C++26's `inplace_vector`. Allocation is a good part of the cost of a small call.
template <class T, std::size_t Capacity>
class InlineVector {
 public:
  // Not defaulted, or `{}` would clear the whole capacity.
  InlineVector() {}
  explicit InlineVector(std::size_t count, const T& value = {}) {
    while (size_ < count) push_back(value);
  }
  explicit InlineVector(std::span<const T> values) { append(values); }
  InlineVector(std::initializer_list<T> values) { append(values); }
  InlineVector(const InlineVector& other) { append(other); }
  InlineVector(InlineVector&& other) noexcept { take(other); }
  InlineVector& operator=(const InlineVector& other) { return *this = InlineVector(other); }
  InlineVector& operator=(InlineVector&& other) noexcept {
    if (this == &other) return *this;
    std::destroy(begin(), end());
    take(other);
    return *this;
  }
  ~InlineVector() { std::destroy(begin(), end()); }

  T& push_back(T value) {
    if (size_ == Capacity) throw std::length_error("an InlineVector is full");
    return *std::construct_at(items + size_++, std::move(value));
  }
  void append(std::span<const T> values) {
    for (const T& value : values) push_back(value);
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::vector<T> to_vector() const { return {begin(), end()}; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* begin() { return items; }
  [[nodiscard]] T* end() { return items + size_; }
  [[nodiscard]] const T* begin() const { return items; }
  [[nodiscard]] const T* end() const { return items + size_; }
  [[nodiscard]] const T& front() const { return items[0]; }
  [[nodiscard]] const T& back() const { return items[size_ - 1]; }
  T& operator[](std::size_t index) { return items[index]; }
  const T& operator[](std::size_t index) const { return items[index]; }

 private:
  void take(InlineVector& other) noexcept {
    const std::size_t count = other.size_;
    for (std::size_t k = 0; k < count; ++k) std::construct_at(items + k, std::move(other[k]));
    size_ = count;
  }

  std::size_t size_ = 0;
  union {
    T items[Capacity];
  };
};

}  // namespace isobit
