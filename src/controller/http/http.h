#pragma once

#include <functional>
#include <string>

#include "base/time.h"
#include "model/api_error.h"

namespace gpumend {

constexpr std::size_t max_request_body = 1U << 20U;
constexpr std::size_t max_request_header = 8192;
// Marks a request that a standby has passed on.
constexpr const char* forwarded_header = "Gpumend-Forwarded";

struct Request {
  std::string method;
  std::string target;  // the path and query, as sent
  std::string authorization;
  bool forwarded = false;
  std::string body;
};

struct Response {
  unsigned status = 200;
  std::string body;
  std::string_view type = "application/json";
  bool retry = false;  // nothing was done, and the same request may soon succeed
};

// Call once, from any thread, while the server exists.
using Respond = std::function<void(Response)>;

// {"error": reason, "code": code}
[[nodiscard]] Response error_response(unsigned status, ErrorCode code, std::string_view reason);
// With the code that goes with the status.
[[nodiscard]] Response error_response(unsigned status, std::string_view reason);
// The same, with Retry-After.
[[nodiscard]] Response try_again(unsigned status, std::string_view reason);

}  // namespace gpumend
