#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

// Each function throws std::runtime_error if it fails.
namespace gpumend::probe {

class Socket {
 public:
  Socket() = default;
  explicit Socket(int fd) : fd_(fd) {}
  Socket(Socket&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Socket& operator=(Socket&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Socket();

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

  // Whether all of it was sent.
  [[nodiscard]] bool send(std::string_view text) const;
  // Appends what has arrived. Returns false once the other end has closed.
  [[nodiscard]] bool receive(std::string& text) const;

 private:
  int fd_ = -1;
};

// `address` is numeric, of IPv4 or IPv6.
[[nodiscard]] Socket listen_at(const std::string& address, std::uint16_t port);
// It tries until `deadline`, since the other end may not be listening yet.
[[nodiscard]] Socket connect_to(const std::string& address, std::uint16_t port,
                                std::chrono::steady_clock::time_point deadline);
[[nodiscard]] std::pair<Socket, Socket> socket_pair();

}  // namespace gpumend::probe
