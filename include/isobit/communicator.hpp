#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "isobit/partial.hpp"

// Exact reductions over several processes. isobit/mpi.hpp makes a communicator from an MPI one.

namespace isobit {

namespace distributed {
class Membership;
}

/// Moves integers and bytes between processes. All ranks make the same calls, with spans of the same sizes, which are
/// in host memory, not empty, and under 2^31 bytes.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  /// These replace each value by the sum, or the greatest, over all ranks.
  virtual void add(std::span<std::int64_t> values) = 0;
  virtual void maximum(std::span<std::int64_t> values) = 0;
  /// `all` gets each rank's `own` in turn.
  virtual void all_gather(std::span<const std::byte> own, std::span<std::byte> all) = 0;
  /// Both are `size()` equal blocks. Block k of `sent` goes to rank k, and block k of `received` comes from it.
  virtual void all_to_all(std::span<const std::byte> sent, std::span<std::byte> received) = 0;

  /// A communicator's last call, which the other ranks meet with their next `maximum` or `leave`. Its result is not
  /// used, so a transport that can should return without waiting for them.
  virtual void leave(std::span<std::int64_t> values) { maximum(values); }

 protected:
  /// For a transport that is about to shut down: closes the communicator that runs over it, if there is one.
  void close_communicator(std::string_view reason);

 private:
  friend class Communicator;
  std::weak_ptr<distributed::Membership> membership_;
};

/// The ranks of a job. All of them make the same calls in the same order, each from one thread at a time, and all get
/// the same bits. If the ranks disagree on the call, or it fails on one of them, it throws on all, and the communicator
/// stays usable.
///
/// A rank leaves when its last copy is destroyed, as by an exception. If others make a further call, that throws a
/// `ValueError` which names the rank, and the communicator is closed for all.
class Communicator {
 public:
  explicit Communicator(const std::shared_ptr<Transport>& transport);

  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;

  /// As the functions of these names, over the elements of all ranks. The ranks' arrays have one type and one number of
  /// axes, and may differ in length along the reduced ones, down to 0. The result is on the device of `local`.
  [[nodiscard]] Array sum(const Array& local, const Axes& axes = all_axes, bool keepdims = false) const;
  [[nodiscard]] Array mean(const Array& local, const Axes& axes = all_axes, bool keepdims = false) const;
  [[nodiscard]] Array var(const Array& local, const Axes& axes = all_axes, std::int64_t ddof = 0,
                          bool keepdims = false) const;
  [[nodiscard]] Array stddev(const Array& local, const Axes& axes = all_axes, std::int64_t ddof = 0,
                             bool keepdims = false) const;
  [[nodiscard]] Array norm(const Array& local, const Axes& axes = all_axes, bool keepdims = false) const;
  [[nodiscard]] Array dot(const Array& local_a, const Array& local_b) const;

  /// The elementwise sum of one array from each rank, rounded once: `sum(stack(arrays), 0)`.
  [[nodiscard]] Array all_reduce(const Array& local) const;

  /// The partial results of all ranks, merged.
  [[nodiscard]] Partial merge(const Partial& local) const;

  /// Stands in for any call above on a rank that cannot make it. All ranks then throw a `ValueError` with the reason.
  [[noreturn]] void fail(std::string_view reason) const;

  /// Leaves now. Ranks that make a further call are given the reason.
  void close(std::string_view reason = "") const;

 private:
  std::shared_ptr<distributed::Membership> membership_;
};

/// The device for the process with this number among those on its machine: the ranks take turns at the GPUs that the
/// job has been given, or else use the CPU. By default the number comes from the launcher's environment. It opens no
/// other device. docs/distributed.md has the rules.
Device local_device(std::optional<int> local_rank = std::nullopt);

}  // namespace isobit
