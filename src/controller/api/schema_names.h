#pragma once

#include <optional>
#include <string_view>
#include <typeinfo>

namespace gpumend {

// The name of a type's schema in the OpenAPI document, if it has one. A new type does not need one.
[[nodiscard]] std::optional<std::string_view> published_name(const std::type_info& type);

}  // namespace gpumend
