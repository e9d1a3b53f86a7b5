#pragma once

#include <cstdint>

#include "base/named.h"

namespace gpumend {

// The `code` of a refusal from the API. Programs test this, since the words beside it may change.
enum class ErrorCode : std::uint8_t {
  invalid,
  unknown_token,
  token_ended,  // revoked or expired
  forbidden,
  not_found,
  conflict,
  too_large,
  too_slow,
  too_many_requests,
  too_many_strangers,  // the token is not known, and such requests are over their limit
  unavailable,
  internal,
  // To an agent, which must keep what it has reported.
  not_believed,
  forgotten,
};
constexpr auto names_of(ErrorCode) {
  return words("invalid", "unknown-token", "token-ended", "forbidden", "not-found", "conflict", "too-large", "too-slow",
               "too-many-requests", "too-many-strangers", "unavailable", "internal", "not-believed", "forgotten");
}

}  // namespace gpumend
