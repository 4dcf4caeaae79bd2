#include "distributed/agreement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "base/hash.hpp"
#include "isobit/error.hpp"

namespace isobit::distributed {
namespace {

enum class Outcome : std::uint8_t { ready, shape_error, value_error, index_error, memory_error, device_error, error };

/// What a rank tells the others once something is known to be wrong.
struct Statement {
  Outcome outcome = Outcome::ready;
  /// The call or the error. It ends in a zero.
  std::array<char, 511> text{};
};

Outcome classify(const std::exception& error) {
  if (dynamic_cast<const ShapeError*>(&error) != nullptr) return Outcome::shape_error;
  if (dynamic_cast<const ValueError*>(&error) != nullptr) return Outcome::value_error;
  if (dynamic_cast<const IndexError*>(&error) != nullptr) return Outcome::index_error;
  if (dynamic_cast<const DeviceError*>(&error) != nullptr) return Outcome::device_error;
  const bool lacks_memory =
      dynamic_cast<const MemoryError*>(&error) != nullptr || dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  return lacks_memory ? Outcome::memory_error : Outcome::error;
}

/// The same class on every rank, so that all take the same `catch`.
[[noreturn]] void throw_as(Outcome outcome, const std::string& message) {
  switch (outcome) {
    case Outcome::shape_error: throw ShapeError(message);
    case Outcome::value_error: throw ValueError(message);
    case Outcome::index_error: throw IndexError(message);
    case Outcome::memory_error: throw MemoryError(message);
    case Outcome::device_error: throw DeviceError(message);
    default: throw Error(message);
  }
}

}  // namespace

void Agreement::confirm(std::span<std::int64_t> numbers) {
  // Every call sends as many words, so that ranks in different calls still meet. A word is the same everywhere if its
  // greatest is the complement of its complement's greatest.
  constexpr std::size_t hash_words = 4;
  constexpr std::size_t failed = 2 * hash_words;
  std::array<std::int64_t, failed + 1 + most_numbers> words{};
  std::memcpy(words.data(), hash_text(call_).data(), hash_words * sizeof words[0]);
  for (std::size_t k = 0; k < hash_words; ++k) words[hash_words + k] = ~words[k];
  words[failed] = failure_ ? 1 : 0;
  const auto extra = std::span(words).subspan(failed + 1, numbers.size());
  std::ranges::copy(numbers, extra.begin());

  membership_.meet(words);
  bool agrees = words[failed] == 0;
  for (std::size_t k = 0; k < hash_words; ++k) agrees = agrees && words[hash_words + k] == ~words[k];
  if (!agrees) report();
  std::ranges::copy(extra, numbers.begin());
}

void Agreement::report() {
  Statement own;
  try {
    if (failure_) std::rethrow_exception(failure_);
  } catch (const std::exception& error) {
    own.outcome = classify(error);
    call_ = error.what();
  }
  call_.copy(own.text.data(), own.text.size() - 1);
  std::vector<Statement> all(membership_.transport().size());
  membership_.transport().all_gather(std::as_bytes(std::span(&own, 1)), std::as_writable_bytes(std::span(all)));
  for (Statement& statement : all) statement.text.back() = 0;

  const auto failed = std::ranges::find_if(all, [](const Statement& one) { return one.outcome != Outcome::ready; });
  if (failed != all.end())
    throw_as(failed->outcome, fmt::format("rank {}: {}", failed - all.begin(), failed->text.data()));
  const auto other = std::ranges::find_if(all, [&](const Statement& one) { return one.text != all[0].text; });
  if (other == all.end()) throw Error("the ranks are not making the same collective calls");
  throw ValueError(fmt::format("the ranks disagree: rank 0 asks for {}, but rank {} for {}", all[0].text.data(),
                               other - all.begin(), other->text.data()));
}

}  // namespace isobit::distributed
