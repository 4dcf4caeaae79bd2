#pragma once

#include <memory>
#include <string>

#include "isobit/communicator.hpp"

namespace isobit::distributed {

/// One rank's part in a communicator. Every call opens with the same kind of message, and so does leaving, so ranks
/// that wait in a call hear of one that will never make it.
class Membership {
 public:
  static constexpr std::size_t opening_words = 19;

  explicit Membership(std::shared_ptr<Transport> transport) : transport_(std::move(transport)) {}
  ~Membership();
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;

  [[nodiscard]] Transport& transport() const { return *transport_; }

  /// Replaces each word by its greatest over all ranks. Throws `ValueError` if one of them has left.
  void meet(std::span<std::int64_t, opening_words> words);

  /// Does nothing once a rank has left.
  void leave(std::string_view reason);

 private:
  std::shared_ptr<Transport> transport_;
  /// Empty while it is open.
  std::string why_closed_;
};

}  // namespace isobit::distributed
