#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

struct ssl_st;
struct ssl_ctx_st;

namespace gpumend {

// The bytes of a socket that does not block, through TLS or not. OpenSSL reads the socket itself: Asio's stream would
// keep 70 KiB of buffers for each idle agent.
class Channel {
 public:
  enum class Halt : std::uint8_t { none, until_readable, until_writable, closed, not_tls };
  struct Moved {
    std::size_t bytes = 0;
    Halt halt = Halt::none;  // if no byte moved
  };

  // It does not own the socket. With no context it is plain.
  Channel(int socket, ssl_ctx_st* context);

  [[nodiscard]] Moved read(std::span<char> into);
  // After a halt, it must be given the same bytes again.
  [[nodiscard]] Moved write(std::string_view bytes);
  // Nothing more will be written. What is read from now on is not decrypted.
  void finish();

 private:
  [[nodiscard]] Moved after_tls(int result);

  int socket_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
  bool broken_ = false;
};

}  // namespace gpumend
