#pragma once

#include <fmt/format.h>

#include <array>
#include <optional>
#include <string_view>
#include <type_traits>

namespace gpumend {

// An enum is Named when `names_of(E)` lists its words in the order of its values. The same word then
// stands in configuration, JSON, the store and messages.
template <class E>
concept Named = std::is_enum_v<E> && requires { names_of(E{}); };

template <class... Words>
constexpr auto words(Words... each) {
  return std::array<std::string_view, sizeof...(each)>{each...};
}

template <Named E>
constexpr std::string_view name_of(E value) {
  return names_of(value).at(static_cast<std::size_t>(value));
}

template <Named E>
constexpr std::optional<E> from_name(std::string_view word) {
  const auto names = names_of(E{});
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == word) return static_cast<E>(i);
  }
  return std::nullopt;
}

}  // namespace gpumend

template <gpumend::Named E>
struct fmt::formatter<E> : fmt::formatter<fmt::string_view> {
  auto format(E value, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(gpumend::name_of(value), context);
  }
};
