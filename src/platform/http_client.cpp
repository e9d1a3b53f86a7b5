// On Beast rather than libcurl, whose thirty libraries would double the agent's memory and make its hook too slow.

#include "platform/http_client.h"

#include <poll.h>

// Boost 1.74's Asio uses std::exchange without including this.
#include <utility>
// clang-format off
#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
// clang-format on

#include "model/text.h"
#include "platform/clock.h"

namespace gpumend {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t max_reply_bytes = 64U << 20U;

struct Url {
  bool tls = false;
  std::string authority;
  std::string host;
  std::string port;
  std::string prefix;
};

std::optional<Url> parse_url(std::string_view text) {
  Url url{.tls = consume(text, "https://")};
  if (!url.tls && !consume(text, "http://")) return std::nullopt;
  if (std::ranges::any_of(text, [](char c) { return c <= ' ' || c > '~' || c == '@' || c == '?' || c == '#'; }))
    return std::nullopt;
  url.authority = text.substr(0, text.find('/'));
  url.prefix = text.substr(url.authority.size());
  std::string_view rest = url.authority;
  const bool bracketed = consume(rest, "[");
  url.host = rest.substr(0, rest.find(bracketed ? ']' : ':'));
  rest.remove_prefix(url.host.size());
  if (url.host.empty() || (bracketed && !consume(rest, "]"))) return std::nullopt;
  url.port = url.tls ? "443" : "80";
  if (rest.empty()) return url;
  if (!consume(rest, ":") || !to_number<std::uint16_t>(rest)) return std::nullopt;
  url.port = rest;
  return url;
}

}  // namespace

class HttpClient::Connection {
 public:
  Connection(std::string server, Url url, Duration timeout)
      : server_(std::move(server)), url_(std::move(url)), timeout_(timeout) {}

  Result<HttpReply> send(const std::string& path, const std::string& token, const std::optional<std::string>& body,
                         const std::stop_token& stop) {
    http::request<http::string_body> request(body ? http::verb::post : http::verb::get, url_.prefix + path, 11);
    request.set(http::field::host, url_.authority);
    request.set(http::field::authorization, "Bearer " + token);
    request.set(http::field::content_type, "application/json");
    request.body() = body.value_or("");
    request.prepare_payload();
    deadline_ = steady_clock() + timeout_;
    stop_ = stop;

    // A kept connection with anything to read has been closed by the server.
    if (pollfd kept{socket_.native_handle(), POLLIN, 0}; socket_.is_open() && ::poll(&kept, 1, 0) != 0) close();
    http::response_parser<http::string_body> reply;
    reply.body_limit(max_reply_bytes);
    error_code error = socket_.is_open() ? error_code() : connect();
    if (!error) error = tls_ ? exchange(*tls_, request, reply) : exchange(socket_, request, reply);
    if (!error) {
      if (!reply.keep_alive()) close();
      return HttpReply{reply.get().result_int(), std::move(reply.get().body())};
    }
    const long verified = tls_ ? ::SSL_get_verify_result(tls_->native_handle()) : X509_V_OK;
    close();
    if (verified != X509_V_OK)
      return fail("no answer from {}: its certificate: {}", server_, ::X509_verify_cert_error_string(verified));
    return fail("no answer from {}: {}", server_, printable(error.message()));
  }

 private:
  void close() {
    error_code ignored;
    std::ignore = socket_.close(ignored);
    tls_.reset();
  }

  // Runs the operation that `start` begins, until it ends, the deadline passes or a stop is asked for.
  template <class Start>
  error_code await(const Start& start) {
    std::optional<error_code> result;
    start([&](const error_code& error, const auto&...) { result = error; });
    io_.restart();
    while (!result && steady_clock() < deadline_ && !stop_.stop_requested()) io_.run_one_for(200ms);
    if (result) return *result;
    resolver_.cancel();
    error_code ignored;
    std::ignore = socket_.close(ignored);
    io_.run();
    return asio::error::timed_out;
  }

  error_code connect() {
    tcp::resolver::results_type addresses;
    error_code error = await([&](auto done) {
      resolver_.async_resolve(url_.host, url_.port, tcp::resolver::numeric_service,
                              [&addresses, done](const error_code& failed, tcp::resolver::results_type found) {
                                addresses = std::move(found);
                                done(failed);
                              });
    });
    if (!error) error = await([&](auto done) { asio::async_connect(socket_, addresses, done); });
    if (!error) std::ignore = socket_.set_option(tcp::no_delay(true), error);
    return error || !url_.tls ? error : shake_hands();
  }

  error_code shake_hands() {
    if (!authorities_) {
      authorities_.emplace(asio::ssl::context::tls_client);
      authorities_->set_default_verify_paths();
      authorities_->set_verify_mode(asio::ssl::verify_peer);
    }
    SSL* const ssl = tls_.emplace(socket_, *authorities_).native_handle();
    if (::X509_VERIFY_PARAM_set1_ip_asc(::SSL_get0_param(ssl), url_.host.c_str()) != 1 &&
        (::SSL_set1_host(ssl, url_.host.c_str()) != 1 || SSL_set_tlsext_host_name(ssl, url_.host.data()) != 1)) {
      return asio::error::invalid_argument;
    }
    return await([&](auto done) { tls_->async_handshake(asio::ssl::stream_base::client, done); });
  }

  template <class Stream>
  error_code exchange(Stream& stream, const http::request<http::string_body>& request,
                      http::response_parser<http::string_body>& reply) {
    boost::beast::flat_buffer buffer;
    buffer.reserve(16384);
    const error_code unsent = await([&](auto done) { http::async_write(stream, request, done); });
    if (unsent == asio::error::timed_out) return unsent;
    // A server may refuse a request before it has read all of it.
    const error_code unread = await([&](auto done) { http::async_read(stream, buffer, reply, done); });
    return unread && unsent ? unsent : unread;
  }

  std::string server_;
  Url url_;
  Duration timeout_;
  Instant deadline_;
  std::stop_token stop_;
  asio::io_context io_{1};
  tcp::resolver resolver_{io_};
  tcp::socket socket_{io_};
  std::optional<asio::ssl::context> authorities_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
};

Result<HttpClient> HttpClient::create(std::string server, Duration timeout) {
  while (server.ends_with('/')) server.pop_back();
  auto url = parse_url(server);
  if (!url) return fail("'{}' is not a server's address; write it as http://127.0.0.1:7740", printable(server, 100));
  HttpClient client;
  client.connection_ = std::make_shared<Connection>(std::move(server), std::move(*url), timeout);
  return client;
}

Result<HttpReply> HttpClient::send(const std::string& path, const std::string& token,
                                   const std::optional<std::string>& body, const std::stop_token& stop) {
  return connection_->send(path, token, body, stop);
}

}  // namespace gpumend
