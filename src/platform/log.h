#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "base/named.h"

// The programs' own log, on standard error. Control characters never reach it.
namespace gpumend {

enum class LogFormat : std::uint8_t { text, json };
constexpr auto names_of(LogFormat) { return words("text", "json"); }

void set_log_format(LogFormat format);
[[nodiscard]] LogFormat log_format();

// Keys and values that a JSON line has beside its message. Empty values are left out.
using LogFields = std::initializer_list<std::pair<std::string_view, std::string_view>>;

void log_info(std::string_view text, LogFields fields = {});
void log_warning(std::string_view text, LogFields fields = {});
void log_error(std::string_view text);

}  // namespace gpumend
