// On Beast rather than libcurl, whose thirty libraries would double the agent's memory and make its hook too slow.

#include "platform/http_client.h"

#include <fmt/format.h>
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

#include "base/text.h"
#include "platform/clock.h"

namespace gpumend {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t max_reply_bytes = 64U << 20U;
constexpr std::uint32_t max_header_bytes = 64U << 10U;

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

std::string fingerprint_of(SSL* ssl) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  const X509* certificate = ::SSL_get0_peer_certificate(ssl);
  if (certificate == nullptr || ::X509_digest(certificate, ::EVP_sha256(), hash.data(), nullptr) != 1) return "none";
  return fmt::format("{:02x}", fmt::join(hash, ""));
}

using Parser = http::response_parser<http::string_body>;

}  // namespace

class HttpClient::Connection {
 public:
  Connection(std::string server, Url url, Duration timeout, HttpRoute route)
      : server_(std::move(server)), url_(std::move(url)), timeout_(timeout), route_(std::move(route)) {}

  Result<HttpReply> send(const HttpRequest& given, const std::stop_token& stop) {
    sent = false;
    const auto breaks = [](const auto& header) { return !is_one_line(header.first + header.second); };
    if (!is_one_line(given.path) || contains(given.path, " ") || std::ranges::any_of(given.headers, breaks))
      return fail("a path or a header for {} has a character that cannot be sent", server_);
    http::request<http::string_body> request;
    request.method_string(given.method);
    request.target(url_.prefix + given.path);
    request.set(http::field::host, url_.authority);
    request.set(http::field::user_agent, "gpumend");
    if (given.method != "GET") request.set(http::field::content_type, "application/json");
    for (const auto& [name, value] : given.headers) request.set(name, value);
    request.body() = given.body;
    request.prepare_payload();
    if (const auto open = reach(given.timeout, stop); !open) return failure(open);

    Parser parser;
    parser.body_limit(given.on_data ? std::numeric_limits<std::uint64_t>::max() : max_reply_bytes);
    sent = true;
    const error_code error =
        tls_ ? exchange(*tls_, request, parser, given.on_data) : exchange(socket_, request, parser, given.on_data);
    if (error || !parser.is_done() || !parser.keep_alive()) close();
    if (error) return fail("no answer from {}: {}", server_, printable(error.message()));
    HttpReply reply{parser.get().result_int(), std::move(parser.get().body())};
    for (const auto& field : parser.get())
      reply.headers[lower(std::string(field.name_string()))] = std::string(field.value());
    return reply;
  }

  Result<> reach(std::optional<Duration> timeout, const std::stop_token& stop) {
    deadline_ = steady_clock() + timeout.value_or(timeout_);
    stop_ = stop;
    // A kept connection with anything to read has been closed by the server.
    if (pollfd kept{socket_.native_handle(), POLLIN, 0}; socket_.is_open() && ::poll(&kept, 1, 0) != 0) close();
    if (socket_.is_open()) return {};
    Result<> open = connect();
    if (open && !route_.proxy.empty()) open = tunnel();
    if (open && url_.tls) open = shake_hands();
    if (open) return {};
    close();
    return fail("no answer from {}: {}", server_, printable(open.error().message));
  }

  bool sent = false;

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

  Result<> connect() {
    const Url first = route_.proxy.empty() ? url_ : parse_url("http://" + route_.proxy).value_or(Url());
    tcp::resolver::results_type addresses;
    error_code error = await([&](auto done) {
      resolver_.async_resolve(first.host, first.port, tcp::resolver::numeric_service,
                              [&addresses, done](const error_code& failed, tcp::resolver::results_type found) {
                                addresses = std::move(found);
                                done(failed);
                              });
    });
    if (!error) error = await([&](auto done) { asio::async_connect(socket_, addresses, done); });
    if (!error) std::ignore = socket_.set_option(tcp::no_delay(true), error);
    if (error) return fail("{}{}", route_.proxy.empty() ? "" : "its proxy: ", error.message());
    return {};
  }

  Result<> tunnel() {
    const std::string target =
        fmt::format("{}:{}", contains(url_.host, ":") ? "[" + url_.host + "]" : url_.host, url_.port);
    http::request<http::string_body> request(http::verb::connect, target, 11);
    request.set(http::field::host, target);
    Parser parser;
    parser.skip(true);
    if (const error_code error = exchange(socket_, request, parser, {})) return fail("its proxy: {}", error.message());
    if (parser.get().result_int() != 200) return fail("its proxy answered {}", parser.get().result_int());
    return {};
  }

  Result<asio::ssl::context> make_context() const {
    asio::ssl::context context(asio::ssl::context::tls_client);
    error_code error;
    if (route_.verify && route_.pin.empty()) {
      context.set_verify_mode(asio::ssl::verify_peer);
      std::ignore = route_.authorities.empty()
                        ? context.set_default_verify_paths(error)
                        : context.add_certificate_authority(asio::buffer(route_.authorities), error);
      if (error) return fail("the certificate authorities cannot be read: {}", error.message());
    }
    if (route_.certificate.empty()) return context;
    std::ignore = context.use_certificate_chain(asio::buffer(route_.certificate), error);
    if (!error) std::ignore = context.use_private_key(asio::buffer(route_.key), asio::ssl::context::pem, error);
    if (error) return fail("the client's certificate or key cannot be read: {}", error.message());
    return context;
  }

  Result<> shake_hands() {
    if (!context_) {
      auto made = make_context();
      if (!made) return failure(made);
      context_.emplace(std::move(*made));
    }
    auto& stream = tls_.emplace(socket_, *context_);
    SSL* const ssl = stream.native_handle();
    std::string name = route_.server_name.empty() ? url_.host : route_.server_name;
    if (::X509_VERIFY_PARAM_set1_ip_asc(::SSL_get0_param(ssl), name.c_str()) != 1 &&
        (::SSL_set1_host(ssl, name.c_str()) != 1 || SSL_set_tlsext_host_name(ssl, name.data()) != 1)) {
      return fail("no certificate can have that name");
    }
    const error_code error = await([&](auto done) { stream.async_handshake(asio::ssl::stream_base::client, done); });
    if (const long verified = ::SSL_get_verify_result(ssl); error && verified != X509_V_OK)
      return fail("its certificate: {}", ::X509_verify_cert_error_string(verified));
    if (error) return fail("{}", error.message());
    if (!route_.pin.empty() && fingerprint_of(ssl) != route_.pin)
      return fail("its certificate is not the pinned one, but {}", fingerprint_of(ssl));
    return {};
  }

  template <class Stream>
  error_code exchange(Stream& stream, const http::request<http::string_body>& request, Parser& parser,
                      const std::function<bool(std::string_view)>& on_data) {
    boost::beast::flat_buffer buffer;
    buffer.reserve(16384);
    parser.header_limit(max_header_bytes);
    const error_code unsent = await([&](auto done) { http::async_write(stream, request, done); });
    if (unsent == asio::error::timed_out) return unsent;
    // A server may refuse a request before it has read all of it.
    error_code unread;
    while (!unread && !parser.is_done()) {
      unread = await([&](auto done) { http::async_read_some(stream, buffer, parser, done); });
      std::string& body = parser.get().body();
      if (on_data && !body.empty() && parser.get().result_int() == 200 && !on_data(std::exchange(body, {}))) return {};
      if (body.size() > max_reply_bytes) return http::error::body_limit;
    }
    // Many a BMC ends a body by dropping the connection.
    if (unread == asio::ssl::error::stream_truncated && parser.is_header_done() && parser.need_eof()) return {};
    return unread && unsent ? unsent : unread;
  }

  std::string server_;
  Url url_;
  Duration timeout_;
  HttpRoute route_;
  Instant deadline_;
  std::stop_token stop_;
  asio::io_context io_{1};
  tcp::resolver resolver_{io_};
  tcp::socket socket_{io_};
  std::optional<asio::ssl::context> context_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
};

std::optional<Duration> HttpReply::retry_after() const {
  const auto header = headers.find("retry-after");
  const auto seconds = header == headers.end() ? std::nullopt : to_number<std::uint16_t>(header->second);
  return seconds ? std::optional<Duration>(std::chrono::seconds(*seconds)) : std::nullopt;
}

Result<std::pair<std::string, std::string>> split_url(std::string_view url) {
  const std::string_view origin = url.substr(0, url.find_first_of("/?", std::min(url.find("://"), url.size()) + 3));
  const std::string_view rest = url.substr(origin.size());
  if (!parse_url(origin) || !is_one_line(rest) || contains(rest, " "))
    return fail("expected a URL such as https://host/path, with no user name or space in it");
  return std::pair(std::string(origin), fmt::format("{}{}", rest.starts_with('/') ? "" : "/", rest));
}

Result<HttpClient> HttpClient::create(std::string server, Duration timeout, HttpRoute route) {
  while (server.ends_with('/')) server.pop_back();
  auto url = parse_url(server);
  if (!url) return fail("'{}' is not a server's address; write it as http://127.0.0.1:7740", printable(server, 100));
  HttpClient client;
  client.connection_ = std::make_shared<Connection>(std::move(server), std::move(*url), timeout, std::move(route));
  return client;
}

Result<HttpReply> HttpClient::send(const HttpRequest& request, const std::stop_token& stop) {
  return connection_->send(request, stop);
}

bool HttpClient::was_sent() const { return connection_->sent; }

Result<> HttpClient::reach() { return connection_->reach(std::nullopt, {}); }

}  // namespace gpumend
