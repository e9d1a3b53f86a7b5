#pragma once

#include "codec/token_fields.h"

namespace gpumend {

// A token as the API shows it.
struct ListedToken {
  enum class State : std::uint8_t { valid, expired, revoked };

  Token token;
  State state = State::valid;

  [[nodiscard]] static ListedToken at(const Token& token, Time now) {
    if (token.revoked) return {token, State::revoked};
    return {token, token.valid(now) ? State::valid : State::expired};
  }
};
constexpr auto names_of(ListedToken::State) { return words("valid", "expired", "revoked"); }

template <class Visitor>
void fields(Visitor& field, ListedToken& value) {
  fields(field, value.token);
  field("state", value.state);
}

}  // namespace gpumend
