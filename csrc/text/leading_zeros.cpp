#include "text/leading_zeros.hpp"

#include <algorithm>

#include "runtime/index.hpp"

namespace fastfit {
namespace {

constexpr Index kBlockBytes = 256;

unsigned char is_digit(char byte) {
  return static_cast<unsigned char>(byte - '0') < 10;
}

// `at` is that of a zero before a digit.
bool starts_a_number(std::string_view lines, Index at, char separator) {
  for (Index before = at - 1; before >= 0; --before) {
    const char byte = lines[before];
    if (byte == separator || byte == '\n' || byte == '\r') break;
    if (std::string_view("+-\" \t").find(byte) == std::string_view::npos) return false;
  }
  while (at < std::ssize(lines) && is_digit(lines[at])) ++at;
  return at == std::ssize(lines) || lines[at] == separator ||
         std::string_view("/-:").find(lines[at]) == std::string_view::npos;
}

}  // namespace

bool any_field_leads_with_zero(std::string_view lines, char separator) {
  const Index last = std::ssize(lines) - 1;
  const char* text = lines.data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
  const auto is_found_at = [&](Index at) {
    return text[at] == '0' && is_digit(text[at + 1]) && starts_a_number(lines, at, separator);
  };
  if (last > 0 && is_found_at(0)) return true;
  const auto is_suspect = [=](Index at) -> unsigned char {
    const unsigned char is_within =
        (is_digit(text[at - 1]) | (text[at - 1] == '.')) & (text[at - 1] != separator);
    return (text[at] == '0') & is_digit(text[at + 1]) & (is_within ^ 1);
  };
  for (Index begin = 1; begin < last; begin += kBlockBytes) {
    const Index end = std::min(last, begin + kBlockBytes);
    unsigned char has_suspect = 0;  // This loop is vectorised, and clears most blocks.
    for (Index at = begin; at < end; ++at) has_suspect |= is_suspect(at);
    for (Index at = begin; has_suspect && at < end; ++at) {
      if (is_suspect(at) && is_found_at(at)) return true;
    }
  }
  return false;
}

}  // namespace fastfit
