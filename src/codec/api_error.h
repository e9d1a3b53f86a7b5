#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/api_error.h"

// Reads the body of a refusal from the API, which is {"error": ..., "code": ...}.
namespace gpumend::codec {

// Clients decide by this code. A proxy's answer has none.
[[nodiscard]] std::optional<ErrorCode> refusal_code(std::string_view body);
// The message is only for showing to a person.
[[nodiscard]] std::optional<std::string> refusal_reason(std::string_view body);

}  // namespace gpumend::codec
