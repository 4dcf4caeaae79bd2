#include "io/printable.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cstdint>
#include <iostream>

#include "isobit/print.hpp"

namespace isobit {
namespace {

bool is_safe(std::uint32_t code) {
  const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool reorders_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  const bool invalid = (code >= 0xd800 && code < 0xe000) || code > 0x10ffff;
  return !control && !reorders_text && !invalid;
}

/// The bytes of the first character, or 0 if it is malformed or unsafe.
std::size_t safe_character_length(std::string_view text) {
  const auto lead = static_cast<std::uint8_t>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) return is_safe(lead) ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  std::uint32_t code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  constexpr std::array<std::uint32_t, 5> smallest_of_length{0, 0, 0x80, 0x800, 0x10000};
  return code >= smallest_of_length.at(length) && is_safe(code) ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    if (const std::size_t length = safe_character_length(text); length > 0) {
      result += text.substr(0, length);
      text.remove_prefix(length);
    } else {
      result += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(text.front()));
      text.remove_prefix(1);
    }
  }
  return result;
}

void print_note(std::string_view note) {
  // A line of progress may stand there.
  const char* const clear_line = ::isatty(STDERR_FILENO) != 0 ? "\r\x1b[K" : "";
  std::cerr << fmt::format("{}isobit: note: {}\n", clear_line, printable(note));
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 60;
  return fmt::format("'{}{}'", printable(text.substr(0, longest)), text.size() > longest ? "..." : "");
}

}  // namespace isobit
