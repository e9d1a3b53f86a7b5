#pragma once

#include "controller/api/body.h"
#include "controller/api/parameters.h"
#include "controller/api/reply.h"

// Makes routes from handlers. A route's body and reply types are those in its handler's signature, so the OpenAPI
// document cannot describe one type while the handler uses another. After changing a route, run scripts/generate-api.
namespace gpumend {

template <class T>
[[nodiscard]] Route get_route(std::string_view path, Role role, ApiReply<T> (*handler)(const ApiCall&),
                              std::string_view summary, const std::vector<RouteParameter>& parameters = {}) {
  return {.method = "GET",
          .path = path,
          .role = role,
          .summary = summary,
          .parameters = parameters,
          .reply = ApiReply<T>::content("OK"),
          .handle = [handler](const ApiCall& call) { return handler(call).take(); }};
}

// For a POST that ignores its body.
template <class T>
[[nodiscard]] Route post_route(std::string_view path, Role role, ApiReply<T> (*handler)(const ApiCall&),
                               std::string_view summary, const std::vector<RouteParameter>& parameters = {}) {
  Route route = get_route(path, role, handler, summary, parameters).replying("Done and stored");
  route.method = "POST";
  return route;
}

// A body that cannot be read gets 400, and the handler is not called.
template <class T, class Body>
[[nodiscard]] Route post_route(std::string_view path, Role role, ApiReply<T> (*handler)(const ApiCall&, Body&),
                               std::string_view summary, const std::vector<RouteParameter>& parameters = {}) {
  using Format = BodyFormat<std::remove_const_t<Body>>;
  const auto handle = [handler](const ApiCall& call) -> Answer {
    auto body = Format::read(call);
    if (!body) return error_response(400, body.error().message);
    return handler(call, *body).take();
  };
  return {.method = "POST",
          .path = path,
          .role = role,
          .summary = summary,
          .parameters = parameters,
          .body = Format::content(),
          .reply = ApiReply<T>::content("Done and stored"),
          .handle = handle,
          .takes_evidence = std::is_same_v<std::remove_const_t<Body>, EvidenceBody>};
}

}  // namespace gpumend
