#pragma once

#include <functional>
#include <memory>

#include "platform/http_client.h"

namespace gpumend {

// How a server is reached, and how each side proves who it is.
struct HttpRoute {
  ServerTrust trust;
  std::string pin;                   // the SHA-256 of the server's certificate, in hex; it replaces every other check
  bool verify = true;                // false accepts any certificate
  std::string certificate;           // the client's, in PEM
  std::string key;                   // of that certificate, in PEM
  std::string proxy;                 // the "host:port" of an HTTP proxy, which is asked to CONNECT
  std::string proxy_login;           // for that proxy alone, as ProxyAddress has it
  bool may_use_https_proxy = false;  // with no `proxy`, HTTPS_PROXY and NO_PROXY decide for a server with TLS
};

// The HTTP client of the drivers, the notifications, the relay and the command line.
class CurlClient final : public HttpClient {
 public:
  // Takes the next piece of a body, and returns whether it wants more.
  using BodyReader = std::function<bool(std::string_view)>;

  CurlClient(ServerAddress server, Duration timeout, HttpRoute route);
  // `url` is "http://host:port" or "https://host:port".
  [[nodiscard]] static Result<CurlClient> create(std::string_view url, Duration timeout, HttpRoute route = {});

  [[nodiscard]] Result<HttpReply> send(const HttpRequest& request, const std::stop_token& stop) override;
  [[nodiscard]] bool was_sent() const override { return sent_; }

  // Like `send`, but the body of a 200 goes to `reader` as it arrives, and may be of any length.
  [[nodiscard]] Result<HttpReply> stream(const HttpRequest& request, const BodyReader& reader,
                                         const std::stop_token& stop);
  // Connects and checks the server's certificate, but sends no request.
  [[nodiscard]] Result<> reach();
  // Makes the next request open a new connection. Call it before an action that must not be repeated: if an old
  // connection turned out to be dead, nobody could tell whether the action had arrived.
  void disconnect() { connection_ = nullptr; }

 private:
  struct CloseConnection {
    void operator()(void* multi_handle) const;
  };

  [[nodiscard]] void* connection();

  ServerAddress server_;
  Duration timeout_;
  HttpRoute route_;
  std::unique_ptr<void, CloseConnection> connection_;  // curl's multi handle, which keeps the connection open
  bool sent_ = false;
};

// For Controllers::create.
[[nodiscard]] std::unique_ptr<HttpClient> make_curl_client(const ServerAddress& server, Duration timeout,
                                                           const ServerTrust& trust);

}  // namespace gpumend
