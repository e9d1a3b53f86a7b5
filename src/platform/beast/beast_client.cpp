#include "platform/beast/beast_client.h"

#include <poll.h>

#include <future>
#include <thread>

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
using Parser = http::response_parser<http::string_body>;

using Addresses = Result<tcp::resolver::results_type>;

constexpr Duration between_stop_checks = 200ms;

// Nothing can interrupt getaddrinfo, so it runs on a thread that nobody has to wait for.
std::future<Addresses> start_lookup(const ServerAddress& server) {
  std::packaged_task<Addresses()> lookup([host = server.host, port = server.port]() -> Addresses {
    asio::io_context io{1};
    error_code error;
    auto found = tcp::resolver(io).resolve(host, port, tcp::resolver::numeric_service, error);
    if (error) return fail("{}", error.message());
    return found;
  });
  std::future<Addresses> addresses = lookup.get_future();
  std::thread(std::move(lookup)).detach();
  return addresses;
}

class BeastClient final : public HttpClient {
 public:
  BeastClient(ServerAddress server, Duration timeout, ServerTrust trust)
      : server_(std::move(server)), timeout_(timeout), trust_(std::move(trust)) {}

  Result<HttpReply> send(const HttpRequest& given, const std::stop_token& stop) override {
    sent_ = false;
    if (const auto checked = given.check(server_); !checked) return failure(checked);
    http::request<http::string_body> request;
    request.method_string(given.method);
    request.target(server_.prefix + given.path);
    request.set(http::field::host, server_.authority);
    request.set(http::field::user_agent, "gpumend");
    if (given.method != "GET") request.set(http::field::content_type, "application/json");
    for (const auto& [name, value] : given.headers) request.set(name, value);
    request.body() = given.body;
    request.prepare_payload();

    deadline_ = steady_clock() + given.timeout.value_or(timeout_);
    stop_ = stop;
    if (const auto opened = open(); !opened) {
      close();
      return fail("no answer from {}: {}", server_.url, printable(opened.error().message));
    }
    Parser parser;
    sent_ = true;
    const error_code error = tls_ ? exchange(*tls_, request, parser) : exchange(socket_, request, parser);
    if (error || !parser.is_done() || !parser.keep_alive()) close();
    if (error) return fail("no answer from {}: {}", server_.url, printable(error.message()));
    HttpReply reply{parser.get().result_int(), std::move(parser.get().body())};
    for (const auto& field : parser.get())
      reply.headers[lower(std::string(field.name_string()))] = std::string(field.value());
    return reply;
  }

  [[nodiscard]] bool was_sent() const override { return sent_; }

 private:
  Result<> open() {
    // An idle connection with anything to read has been closed by the server.
    if (pollfd idle{socket_.native_handle(), POLLIN, 0}; socket_.is_open() && ::poll(&idle, 1, 0) != 0) close();
    if (socket_.is_open()) return {};
    Result<> connected = connect();
    return connected && server_.tls ? shake_hands() : connected;
  }

  void close() {
    error_code ignored;
    std::ignore = socket_.close(ignored);
    tls_.reset();
  }

  // Runs the operation that `start` begins until it ends, the deadline passes or a stop is requested.
  template <class Start>
  error_code await(const Start& start) {
    std::optional<error_code> result;
    start([&](const error_code& error, const auto&...) { result = error; });
    io_.restart();
    while (!result && steady_clock() < deadline_ && !stop_.stop_requested()) io_.run_one_for(between_stop_checks);
    if (result) return *result;
    error_code ignored;
    std::ignore = socket_.close(ignored);
    io_.run();
    return asio::error::timed_out;
  }

  // A lookup that outlasts its request serves the next one, so that a dead resolver does not pile up threads.
  Addresses look_up() {
    if (!lookup_.valid()) lookup_ = start_lookup(server_);
    while (steady_clock() < deadline_ && !stop_.stop_requested()) {
      if (lookup_.wait_until(std::min(deadline_, steady_clock() + between_stop_checks)) == std::future_status::ready)
        return lookup_.get();
    }
    return fail("the lookup of its name timed out");
  }

  Result<> connect() {
    const Addresses addresses = look_up();
    if (!addresses) return failure(addresses);
    error_code error = await([&](auto done) { asio::async_connect(socket_, *addresses, done); });
    if (!error) std::ignore = socket_.set_option(tcp::no_delay(true), error);
    if (error) return fail("{}", error.message());
    return {};
  }

  Result<asio::ssl::context> make_context() const {
    asio::ssl::context context(asio::ssl::context::tls_client);
    context.set_verify_mode(asio::ssl::verify_peer);
    // An authority is trusted even if it is not a root, as by curl and kubectl.
    ::X509_VERIFY_PARAM_set_flags(::SSL_CTX_get0_param(context.native_handle()), X509_V_FLAG_PARTIAL_CHAIN);
    error_code error;
    std::ignore = trust_.authorities.empty()
                      ? context.set_default_verify_paths(error)
                      : context.add_certificate_authority(asio::buffer(trust_.authorities), error);
    if (error) return fail("the certificate authorities cannot be read: {}", error.message());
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
    std::string name = trust_.server_name.empty() ? server_.host : trust_.server_name;
    if (::X509_VERIFY_PARAM_set1_ip_asc(::SSL_get0_param(ssl), name.c_str()) != 1 &&
        (::SSL_set1_host(ssl, name.c_str()) != 1 || SSL_set_tlsext_host_name(ssl, name.data()) != 1)) {
      return fail("no certificate can have that name");
    }
    const error_code error = await([&](auto done) { stream.async_handshake(asio::ssl::stream_base::client, done); });
    if (const long verified = ::SSL_get_verify_result(ssl); error && verified != X509_V_OK)
      return fail("its certificate: {}", ::X509_verify_cert_error_string(verified));
    if (error) return fail("{}", error.message());
    return {};
  }

  template <class Stream>
  error_code exchange(Stream& stream, const http::request<http::string_body>& request, Parser& parser) {
    boost::beast::flat_buffer buffer;
    buffer.reserve(16384);
    parser.header_limit(max_reply_header_bytes);
    parser.body_limit(max_reply_body_bytes);
    const error_code write_error = await([&](auto done) { http::async_write(stream, request, done); });
    if (write_error == asio::error::timed_out) return write_error;
    // A server may refuse a request before it has read all of it, so the answer is read even after a failed write.
    error_code read_error;
    while (!read_error && !parser.is_done()) {
      read_error = await([&](auto done) { http::async_read_some(stream, buffer, parser, done); });
      if (parser.get().body().size() > max_reply_body_bytes) return http::error::body_limit;
    }
    // A proxy in front of the controller may end a body by dropping the connection.
    if (read_error == asio::ssl::error::stream_truncated && parser.is_header_done() && parser.need_eof()) return {};
    return read_error && write_error ? write_error : read_error;
  }

  ServerAddress server_;
  Duration timeout_;
  ServerTrust trust_;
  bool sent_ = false;
  Instant deadline_;
  std::stop_token stop_;
  asio::io_context io_{1};
  std::future<Addresses> lookup_;
  tcp::socket socket_{io_};
  std::optional<asio::ssl::context> context_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
};

}  // namespace

std::unique_ptr<HttpClient> make_beast_client(const ServerAddress& server, Duration timeout, const ServerTrust& trust) {
  return std::make_unique<BeastClient>(server, timeout, trust);
}

}  // namespace gpumend
