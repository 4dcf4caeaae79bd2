#include "io/printable.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <utf8.h>

#include <cstdint>
#include <iostream>

#include "isobit/print.hpp"

namespace isobit {
namespace {

bool is_safe(std::uint32_t code) {
  const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool reorders_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return !control && !reorders_text;
}

void append_escaped(std::string& out, std::string_view bytes) {
  for (const char byte : bytes) out += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(byte));
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  for (const char* at = text.begin(); at != text.end();) {
    for (const char* invalid = utf8::find_invalid(at, text.end()); at != invalid;) {
      const char* start = at;
      if (is_safe(utf8::unchecked::next(at))) {
        result.append(start, at);
      } else {
        append_escaped(result, {start, at});
      }
    }
    if (at != text.end()) append_escaped(result, {at++, 1});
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
