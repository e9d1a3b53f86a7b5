#pragma once

#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include "base/result.h"
#include "base/time.h"

// What the two HTTP clients share. The controller and the command line use curl/curl_client.h. The agent, which must
// not need a shared library, uses beast/beast_client.h.
namespace gpumend {

constexpr std::size_t max_reply_body_bytes = 64U << 20U;
constexpr std::uint32_t max_reply_header_bytes = 64U << 10U;

// A URL such as "https://host:port/prefix", taken apart.
struct ServerAddress {
  [[nodiscard]] static Result<ServerAddress> parse(std::string_view url);

  std::string url;  // as it was given, without slashes at its end
  bool tls = false;
  std::string authority;  // the host and the port, as they were given
  std::string host;       // an IPv6 address is without its brackets
  std::string port;
  std::string prefix;  // goes before the path of every request
};

// Splits a URL into "https://host:port" and the rest, which starts with '/'. The error does not quote the URL, because
// that may be a secret.
[[nodiscard]] Result<std::pair<std::string, std::string>> split_url(std::string_view url);

struct HttpRequest {
  std::string method = "GET";
  std::string path;
  std::map<std::string, std::string> headers;  // the body is JSON unless "Content-Type" says otherwise
  std::string body;
  std::optional<Duration> timeout;  // replaces the client's

  // Refuses a path or a header with a character that would change the meaning of the request, such as a line break.
  [[nodiscard]] Result<> check(const ServerAddress& server) const;
};

struct HttpReply {
  long status = 0;
  std::string body;
  std::map<std::string, std::string> headers;  // named in lower case

  [[nodiscard]] bool ok() const { return status / 100 == 2; }
  // The wait that its Retry-After header asks for, if that is given in seconds.
  [[nodiscard]] std::optional<Duration> retry_after() const;
};

// How a server's certificate is checked. By default it must have the URL's host name, and be signed by one of the
// system's authorities, or by one in the file that SSL_CERT_FILE names.
struct ServerTrust {
  std::string authorities;  // in PEM; they replace the system's
  std::string server_name;  // that the certificate must have, if it is not the URL's
};

// Talks to one server, and keeps its connection open between requests. It follows no redirect, and ignores the
// environment's proxies. It is for one thread at a time.
class HttpClient {
 public:
  virtual ~HttpClient() = default;

  // An error means that there was no answer. Only a GET may be sent more than once.
  [[nodiscard]] virtual Result<HttpReply> send(const HttpRequest& request, const std::stop_token& stop) = 0;
  // Whether the server may have received the last request, even if no answer came.
  [[nodiscard]] virtual bool was_sent() const = 0;
};

}  // namespace gpumend
