#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "isobit/array.hpp"
#include "isobit/sharing.hpp"

namespace isobit {

/// How often, and how much, the two sides of a `Mirrored` were brought into agreement.
struct TransferCounts {
  std::uint64_t uploads = 0;
  std::uint64_t downloads = 0;
  std::uint64_t bytes = 0;

  bool operator==(const TransferCounts&) const = default;
};

/// A `Mirrored` whose type is known only at run time.
class MirroredMemory {
 public:
  /// `overwrite` promises to replace every element, which spares fetching them.
  enum class Access : std::uint8_t { read, write, overwrite };

  /// Access to one side for as long as `scope` lives.
  struct Opening {
    std::byte* data;
    std::shared_ptr<void> scope;
  };

  /// For the library's own use.
  class State;

  /// Zeros. `dtype` is empty for elements that arrays cannot hold.
  MirroredMemory(std::size_t size, std::size_t item_size, std::optional<DType> dtype, const Device& device);
  /// Starts on the device, with the elements in row-major order.
  explicit MirroredMemory(const Array& array);
  MirroredMemory(const MirroredMemory& other);
  /// Leaves `other` empty.
  MirroredMemory(MirroredMemory&& other) noexcept;
  MirroredMemory& operator=(MirroredMemory other) noexcept;
  ~MirroredMemory();

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] TransferCounts transfers() const;

  /// Throws `IndexError` beyond the end.
  [[nodiscard]] std::byte* element(std::size_t index, Access access) const;
  [[nodiscard]] Opening open_host(Access access) const;
  [[nodiscard]] Opening open_device(Access access, CudaStream stream) const;
  void resize(std::size_t size);

  [[nodiscard]] Array array() const;
  void assign(const Array& array);

  /// For the library's own use.
  [[nodiscard]] const std::shared_ptr<State>& state() const;

 private:
  std::size_t item_size_;
  std::optional<DType> dtype_;
  Device device_;
  /// Null after a move, until it is needed again.
  mutable std::shared_ptr<State> state_;
};

/// The elements of one side of a `Mirrored`. While it lives, a use of the other side that would conflict is an error.
template <class T>
class ScopedSpan : public std::span<T> {
 public:
  ScopedSpan(MirroredMemory::Opening opening, std::size_t size)
      : std::span<T>(reinterpret_cast<T*>(opening.data), size), scope_(std::move(opening.scope)) {}

 private:
  std::shared_ptr<void> scope_;
};

/// A mutable vector with a side on the host and one on a device. Writing to one marks the other stale, reading marks
/// nothing, and data moves only when the side in use is stale. A copy has memory of its own. Threads may share it as
/// they may a `std::vector`.
template <class T>
class Mirrored {
  static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= 64);
  using Access = MirroredMemory::Access;

 public:
  /// Stands for one element, and tells reading from writing.
  class Reference {
   public:
    Reference(const MirroredMemory& memory, std::size_t index) : memory_(&memory), index_(index) {}
    Reference(const Reference&) = default;
    ~Reference() = default;

    operator T() const { return *reinterpret_cast<const T*>(memory_->element(index_, Access::read)); }

    // The standard's proxies assign through const.
    // NOLINTBEGIN(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment)
    const Reference& operator=(const T& value) const {
      *reinterpret_cast<T*>(memory_->element(index_, Access::write)) = value;
      return *this;
    }
    const Reference& operator=(const Reference& other) const { return *this = T(other); }
    // NOLINTEND(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment)

    const Reference& operator+=(const T& value) const { return *this = static_cast<T>(T(*this) + value); }
    const Reference& operator-=(const T& value) const { return *this = static_cast<T>(T(*this) - value); }
    const Reference& operator*=(const T& value) const { return *this = static_cast<T>(T(*this) * value); }
    const Reference& operator/=(const T& value) const { return *this = static_cast<T>(T(*this) / value); }
    const Reference& operator++() const { return *this += 1; }
    const Reference& operator--() const { return *this -= 1; }
    T operator++(int) const { return replace(static_cast<T>(T(*this) + 1)); }
    T operator--(int) const { return replace(static_cast<T>(T(*this) - 1)); }

    friend void swap(Reference a, Reference b) { b = a.replace(b); }  // NOLINT(*-noexcept-swap,*-exception-escape)

   private:
    T replace(const T& value) const {  // NOLINT(modernize-use-nodiscard)
      const T old = *this;
      *this = value;
      return old;
    }

    const MirroredMemory* memory_;
    std::size_t index_;
  };

  /// `Item` is `Reference`, or `T` for reading alone.
  template <class Item>
  class Iterator {
   public:
    // NOLINTBEGIN(readability-identifier-naming)
    using iterator_category = std::random_access_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    using reference = Item;
    using pointer = void;
    // NOLINTEND(readability-identifier-naming)

    Iterator() = default;
    Iterator(const MirroredMemory* memory, std::ptrdiff_t index) : memory_(memory), index_(index) {}
    operator Iterator<T>() const
      requires(!std::is_same_v<Item, T>)
    {
      return {memory_, index_};
    }

    Item operator*() const { return Reference(*memory_, static_cast<std::size_t>(index_)); }
    Item operator[](std::ptrdiff_t steps) const { return *(*this + steps); }
    friend T iter_move(const Iterator& at) { return *at; }

    Iterator& operator+=(std::ptrdiff_t steps) {
      index_ += steps;
      return *this;
    }
    Iterator& operator-=(std::ptrdiff_t steps) { return *this += -steps; }
    Iterator& operator++() { return *this += 1; }
    Iterator& operator--() { return *this -= 1; }
    Iterator operator++(int) { return {memory_, index_++}; }
    Iterator operator--(int) { return {memory_, index_--}; }
    friend Iterator operator+(Iterator at, std::ptrdiff_t steps) { return at += steps; }
    friend Iterator operator+(std::ptrdiff_t steps, Iterator at) { return at += steps; }
    friend Iterator operator-(Iterator at, std::ptrdiff_t steps) { return at -= steps; }
    friend std::ptrdiff_t operator-(const Iterator& a, const Iterator& b) { return a.index_ - b.index_; }
    auto operator<=>(const Iterator&) const = default;

   private:
    const MirroredMemory* memory_ = nullptr;
    std::ptrdiff_t index_ = 0;
  };

  // NOLINTBEGIN(readability-identifier-naming)
  using value_type = T;
  using size_type = std::size_t;
  using iterator = Iterator<Reference>;
  using const_iterator = Iterator<T>;
  // NOLINTEND(readability-identifier-naming)

  /// All bytes are 0, on both sides.
  explicit Mirrored(std::size_t size = 0, const Device& device = Device::preferred())
      : memory_(size, sizeof(T), dtype(), device) {}
  explicit Mirrored(std::span<const T> values, const Device& device = Device::preferred())
      : Mirrored(values.size(), device) {
    const ScopedSpan<T> all = overwrite();
    std::ranges::copy(values, all.begin());
  }
  Mirrored(std::initializer_list<T> values, const Device& device = Device::preferred())
      : Mirrored(std::span(values.begin(), values.size()), device) {}
  /// Starts on the array's device, with no transfer. The array must be of `T`.
  explicit Mirrored(const Array& array) : Mirrored(0, array.device()) { assign(array); }

  [[nodiscard]] std::size_t size() const { return memory_.size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] const Device& device() const { return memory_.device(); }
  [[nodiscard]] TransferCounts transfers() const { return memory_.transfers(); }

  /// Using an element beyond the end throws `IndexError`.
  Reference operator[](std::size_t index) { return {memory_, index}; }
  T operator[](std::size_t index) const { return Reference(memory_, index); }

  iterator begin() { return {&memory_, 0}; }
  iterator end() { return begin() + static_cast<std::ptrdiff_t>(size()); }
  [[nodiscard]] const_iterator begin() const { return {&memory_, 0}; }
  [[nodiscard]] const_iterator end() const { return begin() + static_cast<std::ptrdiff_t>(size()); }
  [[nodiscard]] const_iterator cbegin() const { return begin(); }
  [[nodiscard]] const_iterator cend() const { return end(); }

  /// New elements are all zero bytes.
  void resize(std::size_t size) { memory_.resize(size); }
  void clear() { resize(0); }
  void push_back(const T& value) {
    resize(size() + 1);
    (*this)[size() - 1] = value;
  }

  /// The host's side, at the speed of plain memory.
  [[nodiscard]] ScopedSpan<const T> read() const { return {memory_.open_host(Access::read), size()}; }
  [[nodiscard]] ScopedSpan<T> write() { return {memory_.open_host(Access::write), size()}; }
  /// For replacing every element: nothing is fetched.
  [[nodiscard]] ScopedSpan<T> overwrite() { return {memory_.open_host(Access::overwrite), size()}; }

  /// The device's side, for other libraries; OpenCL has no addresses to give. Work on `stream` follows ours, and ours
  /// follows what `stream` holds when the span goes.
  [[nodiscard]] ScopedSpan<const T> read_on_device(CudaStream stream = 0) const {
    return {memory_.open_device(Access::read, stream), size()};
  }
  [[nodiscard]] ScopedSpan<T> write_on_device(CudaStream stream = 0) {
    return {memory_.open_device(Access::write, stream), size()};
  }

  /// The present values, which later writes do not change. They are copied only if such a write comes while it lives.
  [[nodiscard]] Array array() const { return memory_.array(); }
  /// Takes the size and the elements, in row-major order, of an array of `T`. The host's side becomes stale.
  void assign(const Array& array) { memory_.assign(array); }

  /// For the library's own use.
  [[nodiscard]] const MirroredMemory& memory() const { return memory_; }

 private:
  static constexpr std::optional<DType> dtype() {
    if constexpr (Element<T>) {
      return dtype_of<T>;
    } else {
      return std::nullopt;
    }
  }

  MirroredMemory memory_;
};

}  // namespace isobit
