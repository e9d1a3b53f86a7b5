#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

// Reads the URLs that come from servers and from secrets. No error quotes more of one than its origin.
namespace gpumend {

// As many as Go's HTTP client follows.
constexpr int max_redirects = 10;

// The path and query that `link` leads to, if it stays on `origin` ("https://host:port"). The link may be a whole URL,
// or be relative to `from_path`. An error completes the sentence "It leads ...".
[[nodiscard]] Result<std::string> path_on_origin(std::string_view origin, std::string_view from_path,
                                                 std::string_view link);

struct ProxyAddress {
  std::string host_and_port;
  std::string login;  // "USER:PASSWORD", each percent-encoded; empty if the URL has no user
};

// Reads "http://USER:PASSWORD@HOST:PORT", as HTTPS_PROXY holds it. Only the host is needed.
[[nodiscard]] Result<ProxyAddress> parse_proxy(std::string_view url);

}  // namespace gpumend
