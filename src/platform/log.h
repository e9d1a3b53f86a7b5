#pragma once

#include <string_view>

// The programs' own log, on standard error. Control characters never reach it.
namespace gpumend {

void log_info(std::string_view text);
void log_warning(std::string_view text);
void log_error(std::string_view text);

}  // namespace gpumend
