#include "controller/http/channel.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

namespace gpumend {
namespace {

constexpr std::size_t most_at_once = 1U << 20U;

Channel::Moved after_call(ssize_t result, Channel::Halt if_blocked) {
  if (result > 0) return {static_cast<std::size_t>(result)};
  return {0, result < 0 && (errno == EAGAIN || errno == EINTR) ? if_blocked : Channel::Halt::closed};
}

}  // namespace

Channel::Channel(int socket, ssl_ctx_st* context)
    : socket_(socket), tls_(context != nullptr ? ::SSL_new(context) : nullptr, ::SSL_free) {
  broken_ = context != nullptr && (!tls_ || ::SSL_set_fd(tls_.get(), socket) != 1);
  if (tls_) ::SSL_set_accept_state(tls_.get());
}

Channel::Moved Channel::after_tls(int result) {
  if (result > 0) return {static_cast<std::size_t>(result)};
  const int error = ::SSL_get_error(tls_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return {0, Halt::until_readable};
  if (error == SSL_ERROR_WANT_WRITE) return {0, Halt::until_writable};
  const bool plain = ::ERR_GET_REASON(::ERR_peek_error()) == SSL_R_HTTP_REQUEST;
  ::ERR_clear_error();
  tls_.reset();
  broken_ = !plain;  // a client that speaks plain HTTP is told so in plain HTTP
  return {0, plain ? Halt::not_tls : Halt::closed};
}

Channel::Moved Channel::read(std::span<char> into) {
  if (broken_) return {0, Halt::closed};
  if (tls_) return after_tls(::SSL_read(tls_.get(), into.data(), static_cast<int>(into.size())));
  return after_call(::recv(socket_, into.data(), into.size(), 0), Halt::until_readable);
}

Channel::Moved Channel::write(std::string_view bytes) {
  if (broken_) return {0, Halt::closed};
  const std::size_t size = std::min(bytes.size(), most_at_once);
  const char* const start = std::to_address(bytes.begin());
  if (tls_) return after_tls(::SSL_write(tls_.get(), start, static_cast<int>(size)));
  return after_call(::send(socket_, start, size, MSG_NOSIGNAL), Halt::until_writable);
}

void Channel::finish() {
  if (tls_) ::SSL_shutdown(tls_.get());
  ::ERR_clear_error();
  tls_.reset();
  ::shutdown(socket_, SHUT_WR);
}

}  // namespace gpumend
