// The quotes of delimited text.
#pragma once

#include <string_view>

namespace fastfit {

// Tells whether the quotes of whole lines by turns open and close a value, or are doubled within
// one. Outside a quoted value, nothing but a separator, a tab or a line end may touch a quote.
bool are_quotes_delimiters(std::string_view lines, char separator);

}  // namespace fastfit
