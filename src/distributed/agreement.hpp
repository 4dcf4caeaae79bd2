#pragma once

#include <exception>
#include <string>

#include "distributed/membership.hpp"

namespace isobit::distributed {

/// One collective call. A rank that threw on its own would leave the others waiting, so its errors are held until all
/// ranks can hear of them.
class Agreement {
 public:
  explicit Agreement(Membership& membership) : membership_(membership) {}

  /// Says what this rank is doing, in words that are equal on ranks that fit together.
  void describe(std::string call) { call_ = std::move(call); }

  /// Runs `work`, unless earlier work has failed.
  template <class Work>
  void attempt(const Work& work) {
    try {
      if (!failure_) work();
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
  }

  static constexpr std::size_t most_numbers = 10;

  /// Throws on all ranks if any has failed, or if their descriptions differ. Otherwise replaces each of up to
  /// `most_numbers` numbers by its greatest over all ranks.
  void confirm(std::span<std::int64_t> numbers = {});

 private:
  [[noreturn]] void report();

  Membership& membership_;
  std::string call_;
  std::exception_ptr failure_;
};

}  // namespace isobit::distributed
