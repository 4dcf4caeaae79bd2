#include "distributed/membership.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <exception>

#include "isobit/error.hpp"

namespace isobit::distributed {
namespace {

// The opening words are followed by those of a farewell, or by zeros. Each has some bytes of the reason, and above them
// the sender's distance from the last rank, so that the greatest words all come from the first rank that leaves.
constexpr std::size_t farewell_words = 56;
constexpr std::size_t bytes_per_word = 4;
using Message = std::array<std::int64_t, Membership::opening_words + farewell_words>;

Message farewell(const Transport& transport, std::string_view reason) {
  reason = reason.substr(0, farewell_words * bytes_per_word);
  // Not within a character.
  const std::size_t length = std::min(utf8::find_invalid(reason), reason.size());
  Message message{};
  const auto words = std::span(message).last(farewell_words);
  std::ranges::fill(words, std::int64_t{transport.size() - transport.rank()} << 32);
  for (std::size_t at = 0; at < length; ++at) {
    words[at / bytes_per_word] |= std::int64_t{static_cast<unsigned char>(reason[at])} << (at % bytes_per_word * 8);
  }
  return message;
}

/// Empty if nobody has left.
std::string read_farewell(const Transport& transport, const Message& message) {
  const auto words = std::span(message).last(farewell_words);
  if (words[0] == 0) return "";
  std::string reason;
  for (std::size_t at = 0; at < farewell_words * bytes_per_word; ++at) {
    const auto byte = static_cast<char>(words[at / bytes_per_word] >> (at % bytes_per_word * 8));
    if (byte != 0) reason += byte;
  }
  return fmt::format("rank {} has left the communicator: {}", transport.size() - (words[0] >> 32),
                     reason.empty() ? "it has made fewer calls than the others" : reason);
}

}  // namespace

Membership::~Membership() {
  try {
    leave(std::uncaught_exceptions() > 0 ? "an exception was thrown there" : "");
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a transport that has failed reaches nobody.
  }
}

void Membership::meet(std::span<std::int64_t, opening_words> words) {
  if (why_closed_.empty()) {
    Message message{};
    std::ranges::copy(words, message.begin());
    transport_->maximum(message);
    std::copy_n(message.begin(), opening_words, words.begin());
    why_closed_ = read_farewell(*transport_, message);
  }
  if (!why_closed_.empty()) throw ValueError(why_closed_);
}

void Membership::leave(std::string_view reason) {
  if (!why_closed_.empty()) return;
  why_closed_ = "the communicator is closed";
  Message message = farewell(*transport_, reason);
  if (transport_->size() > 1) transport_->leave(message);
}

}  // namespace isobit::distributed
