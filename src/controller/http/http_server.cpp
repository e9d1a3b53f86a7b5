#include "controller/http/http_server.h"

#include <netinet/tcp.h>
#include <sys/resource.h>

#include <set>
#include <thread>
#include <unordered_map>
#include <utility>
// clang-format off
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
// clang-format on

#include "base/text.h"
#include "controller/http/http_connection.h"
#include "platform/file.h"
#include "platform/log.h"

namespace gpumend {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Tcp = asio::ip::tcp;
using Socket = asio::posix::stream_descriptor;

constexpr Duration between_sweeps = 1s;
constexpr Duration to_finish = 3s;
constexpr rlim_t most_descriptors = 1U << 18U;
// For the store, the drivers and their programs, which agents must never crowd out.
constexpr rlim_t reserved_descriptors = 2048;

// Raises this process's own limit as far as it may.
std::size_t room_for_connections() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  if (const rlimit raised{std::max(limit.rlim_cur, std::min(limit.rlim_max, most_descriptors)), limit.rlim_max};
      ::setrlimit(RLIMIT_NOFILE, &raised) == 0)
    limit = raised;
  return limit.rlim_cur - std::min(limit.rlim_cur / 2, reserved_descriptors);
}

struct Connection {
  Connection(asio::io_context& context, int fd, ssl_ctx_st* tls, HttpConnection::Service& service, Respond respond)
      : socket(context, fd), conversation(Channel(fd, tls), service, std::move(respond)) {}

  Socket socket;
  HttpConnection conversation;
};

// "::" means every address that the host has: of both families, or of IPv4 where the kernel has no IPv6.
Tcp::acceptor listen_on(asio::io_context& context, const Tcp::endpoint& endpoint) {
  if (!endpoint.address().is_v6() || !endpoint.address().is_unspecified()) return {context, endpoint};
  Tcp::acceptor acceptor(context);
  error_code error;
  std::ignore = acceptor.open(Tcp::v6(), error);
  if (error == asio::error::address_family_not_supported) {
    log_info("this host has no IPv6, so the controller listens on IPv4 only");
    return {context, Tcp::endpoint(Tcp::v4(), endpoint.port())};
  }
  if (error) throw boost::system::system_error(error);
  acceptor.set_option(asio::ip::v6_only(false));  // whatever net.ipv6.bindv6only says
  acceptor.set_option(Tcp::acceptor::reuse_address(true));
  acceptor.bind(endpoint);
  acceptor.listen();
  return acceptor;
}

}  // namespace

// A callback refers to a connection by its number, since the connection may be gone when it runs.
class HttpServer::Impl {
 public:
  Impl(const Tcp::endpoint& endpoint, std::shared_ptr<CertificateWatch> certificate, Metrics& metrics)
      : service_{.metrics = &metrics}, certificate_(std::move(certificate)), acceptor_(listen_on(context_, endpoint)) {
    acceptor_.non_blocking(true);
    port = acceptor_.local_endpoint().port();
  }

  void start(Gate gate) {
    service_.gate = std::move(gate);
    accept();
    sweep();
    thread_ = std::thread([this] { context_.run(); });
  }

  void stop() {
    if (!thread_.joinable()) return;
    asio::post(context_, [this] {
      service_.stopping = true;
      give_up_at_ = steady_clock() + to_finish;
      error_code ignored;
      std::ignore = acceptor_.close(ignored);
      sweep();
    });
    thread_.join();
    connections_.clear();
  }

  std::uint16_t port = 0;

 private:
  void accept() {
    acceptor_.async_wait(Tcp::acceptor::wait_read, [this](const error_code& error) {
      if (error || service_.stopping) return;
      if (certificate_) certificate_->refresh();
      const int fd = ::accept4(acceptor_.native_handle(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (fd >= 0) take(fd);
      // With no descriptor or memory left, trying again at once would only spin.
      resting_ = fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS);
      if (resting_) return log_warning("cannot accept a connection: " + last_error());
      accept();
    });
  }

  void take(int fd) {
    if (connections_.size() >= room_ && !strangers_.empty()) drop(*strangers_.begin());
    if (connections_.size() >= room_) {
      const Descriptor refused(fd);
      ++refused_;
      return;
    }
    const int on = 1;
    ::setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    const std::uint64_t id = ++last_id_;
    const auto respond = [this, id](Response response) {
      asio::post(context_, [this, id, response = std::move(response)] { advance(id, &response); });
    };
    const Certificate tls = certificate_ ? certificate_->current() : Certificate();
    connections_.try_emplace(id, context_, fd, tls.context.get(), service_, respond);
    strangers_.insert(id);
    advance(id);
  }

  void drop(std::uint64_t id) {
    strangers_.erase(id);
    connections_.erase(id);
  }

  // NOLINTNEXTLINE(misc-no-recursion): the calls are made later, by the loop
  void advance(std::uint64_t id, const Response* response = nullptr) {
    const auto found = connections_.find(id);
    if (found == connections_.end()) return;
    auto& [socket, conversation] = found->second;
    if (response != nullptr) conversation.answer(*response);
    const HttpConnection::Wait wait = conversation.advance();
    if (conversation.known()) strangers_.erase(id);
    if (wait == HttpConnection::Wait::answer) return;
    if (wait == HttpConnection::Wait::nothing) return drop(id);
    const std::function<void()> again = [this, id] { advance(id); };
    if (wait == HttpConnection::Wait::its_turn) return asio::post(context_, again);
    if (wait == HttpConnection::Wait::its_time) {
      const auto timer = std::make_shared<asio::steady_timer>(context_, conversation.write_at());
      return timer->async_wait([again, timer](const error_code&) { again(); });
    }
    socket.async_wait(wait == HttpConnection::Wait::readable ? Socket::wait_read : Socket::wait_write,
                      [again](const error_code&) { again(); });
  }

  void sweep() {
    const Instant now = steady_clock();
    std::vector<std::uint64_t> over;
    for (auto& [id, each] : connections_) {
      if (each.conversation.timed_out(now) || (service_.stopping && each.conversation.idle())) over.push_back(id);
    }
    for (const std::uint64_t id : over) drop(id);
    if (service_.stopping && (connections_.empty() || now >= give_up_at_)) return context_.stop();
    service_.metrics->set_connections(connections_.size(), room_);
    if (refused_ > 0) {
      log_warning(fmt::format("refused {}: {} are open, and the limit on open files allows no more",
                              counted(std::exchange(refused_, 0), "connection"), room_));
    }
    if (certificate_) certificate_->refresh();
    if (std::exchange(resting_, false) && !service_.stopping) accept();
    timer_.expires_after(service_.stopping ? 20ms : between_sweeps);
    timer_.async_wait([this](const error_code& cancelled) {
      if (!cancelled) sweep();
    });
  }

  HttpConnection::Service service_;
  std::shared_ptr<CertificateWatch> certificate_;
  std::size_t room_ = room_for_connections();
  asio::io_context context_{1};
  Tcp::acceptor acceptor_;
  asio::steady_timer timer_{context_};
  std::unordered_map<std::uint64_t, Connection> connections_;
  std::set<std::uint64_t> strangers_;  // connections that have shown no token, the oldest first
  std::uint64_t last_id_ = 0;
  std::uint64_t refused_ = 0;
  bool resting_ = false;
  Instant give_up_at_;
  std::thread thread_;
};

HttpServer::HttpServer(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

HttpServer::~HttpServer() { stop(); }

Result<std::unique_ptr<HttpServer>> HttpServer::bind(const std::string& address, std::uint16_t port,
                                                     std::shared_ptr<CertificateWatch> certificate, Metrics& metrics) {
  try {
    return std::unique_ptr<HttpServer>(new HttpServer(
        std::make_unique<Impl>(Tcp::endpoint(asio::ip::make_address(address), port), std::move(certificate), metrics)));
  } catch (const boost::system::system_error& error) {
    return fail("cannot listen on {}:{}: {}", address, port, error.code().message());
  }
}

void HttpServer::start(Gate gate) { impl_->start(std::move(gate)); }

void HttpServer::stop() { impl_->stop(); }

std::uint16_t HttpServer::port() const { return impl_->port; }

std::string url_of(bool tls, const std::string& host, std::uint16_t port) {
  return fmt::format("{}://{}:{}", tls ? "https" : "http", contains(host, ":") ? "[" + host + "]" : host, port);
}

}  // namespace gpumend
