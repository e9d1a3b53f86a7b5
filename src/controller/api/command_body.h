#pragma once

#include "codec/model_fields.h"
#include "controller/api/route.h"

// Internal to the API's commands.
namespace gpumend {

// Every command may say who gave it and why. The name is the caller's own word, so the token's stays beside it.
struct CommandBody {
  std::string by;
  std::string reason;
  std::string token;  // who the token says that the caller is

  [[nodiscard]] event::Actor signature() const {
    return {by.empty() ? token : token + ":" + printable(by, 64), reason};
  }
};

template <class Visitor>
void fields(Visitor& field, CommandBody& value) {
  field("by", value.by);
  field("reason", value.reason);
}

// Makes a route's handler from one that takes the decoded body. An empty body stands for {}.
template <class Body, class Handler>
auto with_body(Handler handler) {
  return [handler](const ApiCall& call) -> Response {
    auto body = codec::decode<Body>(trim(call.body).empty() ? "{}" : call.body, codec::Trust::command);
    if constexpr (std::is_base_of_v<CommandBody, Body>) {
      if (body) body->token = call.caller.name;
    }
    return body ? handler(call, *body) : error_response(400, body.error().message);
  };
}

}  // namespace gpumend
