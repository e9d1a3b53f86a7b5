#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "model/result.h"
#include "model/time.h"

namespace gpumend {

struct HttpReply {
  long status = 0;
  std::string body;
};

// Talks JSON to one server over a connection that it keeps. For one thread at a time.
class HttpClient {
 public:
  // `server` is "http://host:port" or "https://...". It is reached directly, never through a proxy. A certificate
  // is checked against the system's authorities, or those in the file that SSL_CERT_FILE names.
  [[nodiscard]] static Result<HttpClient> create(std::string server, Duration timeout);

  // A POST if there is a body, and otherwise a GET. An error means that there was no answer.
  [[nodiscard]] Result<HttpReply> send(const std::string& path, const std::string& token,
                                       const std::optional<std::string>& body, const std::stop_token& stop = {});

 private:
  class Connection;

  std::shared_ptr<Connection> connection_;
};

}  // namespace gpumend
