#include "probe/launch/sockets.h"

#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <system_error>
#include <thread>

#include "probe/result.h"

namespace gpumend::probe {
namespace {

using AddressList = std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)>;

AddressList numeric_address(const std::string& address, std::uint16_t port) {
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (::getaddrinfo(address.c_str(), std::to_string(port).c_str(), &hints, &found) != 0)
    throw std::runtime_error("'" + plain(address) + "' is not an IP address");
  return {found, ::freeaddrinfo};
}

[[noreturn]] void cannot_reach(int error, const char* verb, const std::string& address, std::uint16_t port) {
  throw std::system_error(error, std::generic_category(),
                          std::string("cannot ") + verb + " port " + std::to_string(port) + " of " + address);
}

}  // namespace

Socket::~Socket() {
  if (fd_ >= 0) ::close(fd_);
}

bool Socket::send(std::string_view text) const {
  return ::send(fd_, text.data(), text.size(), MSG_NOSIGNAL | MSG_DONTWAIT) == std::ssize(text);
}

bool Socket::receive(std::string& text) const {
  std::array<char, 4096> buffer{};
  const ssize_t size = ::recv(fd_, buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (size > 0) text.append(buffer.data(), static_cast<std::size_t>(size));
  return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}

Socket listen_at(const std::string& address, std::uint16_t port) {
  const AddressList where = numeric_address(address, port);
  Socket socket(::socket(where->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int on = 1;
  if (!socket || ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      ::bind(socket.get(), where->ai_addr, where->ai_addrlen) != 0 || ::listen(socket.get(), SOMAXCONN) != 0)
    cannot_reach(errno, "listen on", address, port);
  return socket;
}

Socket connect_to(const std::string& address, std::uint16_t port, std::chrono::steady_clock::time_point deadline) {
  const AddressList where = numeric_address(address, port);
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(200))) {
    Socket socket(::socket(where->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval each_try{.tv_sec = 5, .tv_usec = 0};
    if (socket && ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &each_try, sizeof each_try) == 0 &&
        ::connect(socket.get(), where->ai_addr, where->ai_addrlen) == 0)
      return socket;
    const int error = errno;
    if (std::chrono::steady_clock::now() >= deadline) cannot_reach(error, "connect to", address, port);
  }
}

std::pair<Socket, Socket> socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a pair of sockets");
  return {Socket(ends[0]), Socket(ends[1])};
}

}  // namespace gpumend::probe
