#pragma once

#include <optional>
#include <string_view>

#include "model/api_error.h"

namespace gpumend::codec {

// The code in the API's {"error": ..., "code": ...}. A proxy's answer has none.
[[nodiscard]] std::optional<ErrorCode> refusal_code(std::string_view body);

}  // namespace gpumend::codec
