#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "model/result.h"

namespace gpumend {

constexpr std::size_t max_request_body = 1U << 20U;
constexpr std::size_t max_request_header = 8192;

struct Request {
  std::string method;
  std::string target;  // the path and query, as sent
  std::string authorization;
  std::string body;
};

struct Response {
  unsigned status = 200;
  std::string body;
  std::string_view type = "application/json";
};

// {"error": reason}
[[nodiscard]] Response error_response(unsigned status, std::string_view reason);

// HTTP/1.1 on a thread of its own. It answers malformed and oversized requests itself, and drops slow ones.
class HttpServer {
 public:
  // Call once, from any thread, while the server exists.
  using Respond = std::function<void(Response)>;
  // Runs on the server's thread, so it must not block.
  using Handler = std::function<void(Request, Respond)>;

  // The most that the body may be, of a request whose header has come. It runs on the server's thread too.
  using BodyLimit = std::function<std::size_t(const Request&)>;

  // Binds at once; connections wait until `start`. Port 0 takes any that is free.
  [[nodiscard]] static Result<std::unique_ptr<HttpServer>> bind(const std::string& address, std::uint16_t port);
  ~HttpServer();

  void start(Handler handler, BodyLimit body_limit);
  // After this the handler is not called again.
  void stop();
  [[nodiscard]] std::string url() const;

 private:
  struct Impl;
  explicit HttpServer(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

}  // namespace gpumend
