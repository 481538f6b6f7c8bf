// Codes such as 007, whose text says more than their value.
#pragma once

#include <string_view>

namespace fastfit {

// Tells whether some field of whole lines may be a number with a zero before its other digits.
// Dates and times, such as 01/02/2024 and 08:00, are not.
bool any_field_leads_with_zero(std::string_view lines, char separator);

}  // namespace fastfit
