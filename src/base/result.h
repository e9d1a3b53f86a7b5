#pragma once

#include <fmt/core.h>

#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace gpumend {

// What failed and, where there is something to do about it, what to do. Written for an operator.
struct Error {
  std::string message;
};

template <class T = void>
using Result = tl::expected<T, Error>;

template <class... Args>
[[nodiscard]] tl::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Error{fmt::format(format, std::forward<Args>(args)...)});
}

// Passes on the error of a result of another type.
template <class T>
[[nodiscard]] tl::unexpected<Error> failure(const Result<T>& result) {
  return tl::unexpected(result.error());
}

// `result.map(discard)` keeps only the error.
inline constexpr auto discard = [](const auto&) {};

}  // namespace gpumend
