#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "base/result.h"
#include "base/time.h"

namespace gpumend {

struct HttpRequest {
  std::string method = "GET";
  std::string path;
  std::map<std::string, std::string> headers;  // the content is JSON unless "Content-Type" says otherwise
  std::string body;
  std::optional<Duration> timeout;
  // Takes the body of a 200 as it arrives, for as long as it returns true.
  std::function<bool(std::string_view)> on_data;
};

struct HttpReply {
  long status = 0;
  std::string body;
  std::map<std::string, std::string> headers;  // named in lower case

  [[nodiscard]] bool ok() const { return status / 100 == 2; }
  // What its Retry-After asks for, if that is in seconds.
  [[nodiscard]] std::optional<Duration> retry_after() const;
};

// With none of these, a certificate is checked against the system's authorities, or those in the file that
// SSL_CERT_FILE names, and the server is reached directly.
struct HttpRoute {
  std::string authorities;  // PEM, in place of the system's
  std::string pin;          // the certificate's SHA-256 in hex, in place of any other check
  bool verify = true;
  std::string server_name;  // that the certificate must have, if not the address's
  std::string certificate;  // the client's, in PEM, as is its key
  std::string key;
  std::string proxy;  // "host:port", which is asked to CONNECT
};

// "https://host:port" and the rest, which starts with '/'. The error does not quote the URL, which may be a secret.
[[nodiscard]] Result<std::pair<std::string, std::string>> split_url(std::string_view url);

// Talks to one server over a connection that it keeps. For one thread at a time.
class HttpClient {
 public:
  // `server` is "http://host:port" or "https://...".
  [[nodiscard]] static Result<HttpClient> create(std::string server, Duration timeout, HttpRoute route = {});

  // An error means that there was no answer.
  [[nodiscard]] Result<HttpReply> send(const HttpRequest& request, const std::stop_token& stop = {});
  // Whether the server may have got the last request, whatever became of the answer.
  [[nodiscard]] bool was_sent() const;

  // Connects, and sends nothing.
  [[nodiscard]] Result<> reach();

 private:
  class Connection;

  std::shared_ptr<Connection> connection_;
};

}  // namespace gpumend
