#pragma once

#include "codec/schema.h"
#include "controller/api/route.h"

// The types that a route's handler can take as the request's body.
namespace gpumend {

// The keys that every command has.
struct CommandBody {
  std::string by;
  std::string reason;
  std::string token_name;  // filled in from the caller's token, and not read from the JSON

  // Callers can put any name in `by`, so the history shows the token's name beside it.
  [[nodiscard]] event::Actor actor() const {
    return {by.empty() ? token_name : token_name + ":" + printable(by, 64), reason};
  }
};
template <class Visitor>
void fields(Visitor& field, CommandBody& value) {
  field("by", value.by, "Who gave the command, by their own word");
  field("reason", value.reason);
}

// JSON from a program that may be newer than the controller, so unknown keys are skipped.
template <class T>
struct PeerBody {
  T value;
};

struct TextBody {
  std::string_view text;
};

struct CsvBody {
  std::string_view text;
};

// A log or an archive, which has been assessed before the handler runs.
struct EvidenceBody {
  const Assessment* assessment = nullptr;  // null if that failed
};

// Says how a body is read and described. By default it is JSON in which an unknown key is an error, and an empty body
// stands for {}.
template <class Body>
struct BodyFormat {
  static RouteContent content() { return {"application/json", "", codec::schema_of<Body>, true}; }
  static Result<Body> read(const ApiCall& call) {
    auto body = codec::decode<Body>(trim(call.body).empty() ? "{}" : call.body, codec::Trust::command);
    if constexpr (std::is_base_of_v<CommandBody, Body>) {
      if (body) body->token_name = call.caller.name;
    }
    return body;
  }
};

template <class T>
struct BodyFormat<PeerBody<T>> {
  static RouteContent content() { return {"application/json", "", codec::schema_of<T>}; }
  static Result<PeerBody<T>> read(const ApiCall& call) {
    auto value = codec::decode<T>(call.body, codec::Trust::peer);
    if (!value) return failure(value);
    return PeerBody<T>{std::move(*value)};
  }
};

template <>
struct BodyFormat<TextBody> {
  static RouteContent content() { return {"text/plain", "", codec::schema_of<std::string>}; }
  static Result<TextBody> read(const ApiCall& call) { return TextBody{call.body}; }
};

template <>
struct BodyFormat<CsvBody> {
  static RouteContent content() { return {"text/csv", "", codec::schema_of<std::string>}; }
  static Result<CsvBody> read(const ApiCall& call) { return CsvBody{call.body}; }
};

template <>
struct BodyFormat<EvidenceBody> {
  static RouteContent content() {
    return {"*/*",
            "One file or archive that 'gpumend diagnose' takes, of at most 32 MiB. Its type is told by its content"};
  }
  static Result<EvidenceBody> read(const ApiCall& call) { return EvidenceBody{call.assessment}; }
};

}  // namespace gpumend
