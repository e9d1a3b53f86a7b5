#pragma once

#include "codec/schema.h"
#include "controller/api/errors.h"

// What a route's handler returns.
namespace gpumend {

// The reply of a command that has nothing else to say.
struct OkReply {
  std::string status = "ok";
};
template <class Visitor>
void fields(Visitor& field, OkReply& value) {
  field("status", value.status);
}

// A reply that is not JSON.
struct PlainText {
  std::string text;
  std::string_view content_type = "text/plain; charset=utf-8";
};

// JSON that was written outside the API, such as the output of 'gpumend replay --json'. `Shape` only describes it, so
// the compiler cannot hold the two together. tests/e2e/test_openapi.py does.
template <class Shape>
struct ForwardedJson {
  using Described = Shape;
  std::string json;
};

// Either a T or an error. The route's entry in the OpenAPI document describes this same T.
template <class T>
class ApiReply {
 public:
  ApiReply(const T& value) : answer_(encoded(value)) {}
  ApiReply(ApiError error) : answer_(std::move(error.response)) {}

  // Makes the reply on another thread, after the commit. `make` must not touch the controller.
  [[nodiscard]] static ApiReply later(std::function<ApiReply(const std::stop_token&)> make, bool is_replay = false) {
    const auto finish = [make = std::move(make)](const std::stop_token& stop) {
      Answer answer = make(stop).take();
      const auto* deferred = std::get_if<DeferredResponse>(&answer);
      return deferred != nullptr ? deferred->make(stop) : std::get<Response>(std::move(answer));
    };
    return ApiReply(DeferredResponse{finish, is_replay});
  }

  [[nodiscard]] Answer take() && { return std::move(answer_); }

  [[nodiscard]] static RouteContent content(std::string_view description) {
    if constexpr (std::is_same_v<T, PlainText>) {
      return {"text/plain", description, codec::schema_of<std::string>};
    } else if constexpr (codec::detail::is_a<T, ForwardedJson>) {
      return {"application/json", description, codec::schema_of<typename T::Described>};
    } else {
      return {"application/json", description, codec::schema_of<T>};
    }
  }

 private:
  explicit ApiReply(DeferredResponse deferred) : answer_(std::move(deferred)) {}

  static Response encoded(const T& value) {
    if constexpr (std::is_same_v<T, PlainText>) {
      return {200, value.text, value.content_type};
    } else if constexpr (codec::detail::is_a<T, ForwardedJson>) {
      return {200, value.json};
    } else {
      return {200, codec::encode(value)};
    }
  }

  Answer answer_;
};

// Replies with what was read from the store, or with 503 if it could not be read.
template <class T>
[[nodiscard]] ApiReply<T> stored_reply(const Result<T>& read) {
  if (!read) return api_error(503, read.error().message);
  return *read;
}

// Runs `read` on another thread, with a connection to the store of its own. Use it for a reply that reads many rows.
template <class T>
[[nodiscard]] ApiReply<T> read_later(const ApiCall& call, std::function<Result<T>(Store&)> read) {
  return ApiReply<T>::later(
      [open = call.controller->reader(), read = std::move(read)](const std::stop_token&) -> ApiReply<T> {
        auto store = open();
        if (!store) return api_error(503, store.error().message);
        return stored_reply(read(*store));
      });
}

// Gives the event to the engine, and replies with its refusal or with OK.
[[nodiscard]] inline ApiReply<OkReply> apply_event(const ApiCall& call, const Event& event) {
  if (const auto done = call.controller->apply(event); !done) return api_error(done.error());
  return OkReply{};
}

}  // namespace gpumend
