#pragma once

#include <cstdint>
#include <memory>
#include <variant>

#include "controller/http/certificate.h"
#include "controller/http/http.h"
#include "controller/metrics/metrics.h"

namespace gpumend {

// HTTP/1.1 on a thread of its own. It refuses malformed, oversized and slow requests itself.
class HttpServer {
 public:
  // A request that is worth reading to its end.
  struct Admission {
    std::size_t body_limit = max_request_body;
    std::function<void(Request, Respond)> handle;
    bool known = false;  // it has shown a token, so its connection is not dropped to make room
  };
  // The gate sees each request before its body is read. It and `handle` run on the server's thread, so they must
  // not block.
  using Gate = std::function<std::variant<Response, Admission>(const Request&)>;

  // Binds at once; connections wait until `start`. Port 0 takes any that is free. With no certificate it is plain.
  [[nodiscard]] static Result<std::unique_ptr<HttpServer>> bind(const std::string& address, std::uint16_t port,
                                                                std::shared_ptr<CertificateWatch> certificate,
                                                                Metrics& metrics);
  ~HttpServer();

  void start(Gate gate);
  // Gives the requests under way a moment to be answered. After this the gate is not called again.
  void stop();
  [[nodiscard]] std::uint16_t port() const;

 private:
  class Impl;
  explicit HttpServer(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

// As "https://[::1]:7740".
[[nodiscard]] std::string url_of(bool tls, const std::string& host, std::uint16_t port);

}  // namespace gpumend
