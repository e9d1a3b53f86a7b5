#include "server/http_server.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <optional>
#include <thread>

#include "model/time.h"
#include "platform/log.h"

namespace gpumend {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using Tcp = asio::ip::tcp;

constexpr auto idle_limit = 2min;
constexpr auto transfer_limit = 30s;
constexpr auto linger_limit = 5s;

constexpr long max_large_bodies = 8;

// The console loads only its own files, turns no text into markup, and cannot be framed.
constexpr const char* content_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

struct Service {
  HttpServer::Handler handler;
  HttpServer::BodyLimit body_limit;
  std::shared_ptr<int> large_bodies = std::make_shared<int>();  // a connection holds a copy while it has one
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Tcp::socket socket, const Service& service) : stream_(std::move(socket)), service_(&service) {}

  void read_header() {
    parser_ = std::make_unique<http::request_parser<http::string_body>>();
    parser_->header_limit(max_request_header);
    parser_->body_limit(std::numeric_limits<std::uint64_t>::max());  // until the header says who is asking
    stream_.expires_after(idle_limit);
    http::async_read_header(stream_, buffer_, *parser_, then(&Connection::on_header));
  }

 private:
  // One erased handler type keeps this file's compile time down.
  using Next = void (Connection::*)(beast::error_code);
  std::function<void(beast::error_code, std::size_t)> then(Next next) {
    return [self = shared_from_this(), next](beast::error_code error, std::size_t) { ((*self).*next)(error); };
  }

  [[nodiscard]] Request head() const {
    const auto& message = parser_->get();
    return {std::string(message.method_string()), std::string(message.target()),
            std::string(message[http::field::authorization])};
  }

  void on_header(beast::error_code error) {
    if (error) return refuse(error);
    limit_ = service_->body_limit(head());
    const std::uint64_t size = parser_->content_length().value_or(parser_->chunked() ? limit_ : 0);
    if (size > limit_) return refuse(http::error::body_limit);
    parser_->body_limit(limit_);
    if (size > max_request_body) {
      if (service_->large_bodies.use_count() > max_large_bodies) {
        return write(error_response(503, "too many large requests are under way; try again in a minute"), false);
      }
      large_body_ = service_->large_bodies;
    }
    stream_.expires_after(transfer_limit);
    if (!beast::iequals(parser_->get()[http::field::expect], "100-continue")) return read_body({});
    response_ = {http::status::continue_, 11};
    http::async_write(stream_, response_, then(&Connection::read_body));
  }

  void read_body(beast::error_code error) {
    if (!error) http::async_read(stream_, buffer_, *parser_, then(&Connection::on_request));
  }

  void on_request(beast::error_code error) {
    if (error) return refuse(error);
    auto& message = parser_->get();
    stream_.expires_never();
    Request request = head();
    request.body = std::move(message.body());
    service_->handler(std::move(request), [self = shared_from_this(), keep = message.keep_alive()](Response response) {
      asio::post(self->stream_.get_executor(),
                 [self, keep, response = std::move(response)]() mutable { self->write(std::move(response), keep); });
    });
  }

  void refuse(beast::error_code error) {
    if (error == http::error::body_limit) {
      write(error_response(413, fmt::format("the body is larger than {} bytes", limit_)), false);
    } else if (error == http::error::header_limit) {
      write(error_response(431, fmt::format("the header is larger than {} bytes", max_request_header)), false);
    } else if (error != http::error::end_of_stream &&
               error.category() == http::make_error_code(http::error::bad_method).category()) {
      write(error_response(400, "not a valid HTTP request: " + error.message()), false);
    }
  }

  void write(Response response, bool keep_alive) {
    large_body_.reset();
    response_ = {static_cast<http::status>(response.status), 11};
    response_.set(http::field::content_type, std::string(response.type));
    response_.set(http::field::cache_control, "no-store");
    response_.set("X-Content-Type-Options", "nosniff");
    response_.set("Content-Security-Policy", content_policy);
    response_.set("Referrer-Policy", "no-referrer");
    if (response.status == 401) response_.set(http::field::www_authenticate, "Bearer");
    response_.keep_alive(keep_alive);
    response_.body() = std::move(response.body) + "\n";
    response_.prepare_payload();
    if (parser_->is_header_done() && parser_->get().method() == http::verb::head) response_.body().clear();
    stream_.expires_after(transfer_limit);
    http::async_write(stream_, response_, then(&Connection::on_written));
  }

  void on_written(beast::error_code error) {
    if (error) return;
    if (response_.keep_alive()) {
      response_ = {};
      return read_header();
    }
    error = stream_.socket().shutdown(Tcp::socket::shutdown_send, error);
    stream_.expires_after(linger_limit);
    linger(error);
  }

  // Closing with unread input would reset the connection, and the client would never see the refusal.
  void linger(beast::error_code error) {
    buffer_.clear();
    if (!error) stream_.async_read_some(buffer_.prepare(16384), then(&Connection::linger));
  }

  beast::tcp_stream stream_;
  const Service* service_;
  std::size_t limit_ = 0;
  std::shared_ptr<int> large_body_;
  beast::flat_buffer buffer_;
  std::unique_ptr<http::request_parser<http::string_body>> parser_;
  http::response<http::string_body> response_;
};

}  // namespace

struct HttpServer::Impl {
  void accept() {
    acceptor.async_accept([this](beast::error_code error, Tcp::socket socket) {
      if (error) {  // out of descriptors, most likely, so trying again at once would only spin
        log_warning("cannot accept a connection: " + error.message());
        pause.expires_after(1s);
        pause.async_wait([this](beast::error_code) { accept(); });
        return;
      }
      error = socket.set_option(Tcp::no_delay(true), error);  // only latency depends on it
      std::make_shared<Connection>(std::move(socket), service)->read_header();
      accept();
    });
  }

  Service service;
  asio::io_context context{1};
  Tcp::acceptor acceptor{context};
  asio::steady_timer pause{context};
  std::thread thread;
};

HttpServer::HttpServer(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

HttpServer::~HttpServer() { stop(); }

Result<std::unique_ptr<HttpServer>> HttpServer::bind(const std::string& address, std::uint16_t port) {
  auto impl = std::make_unique<Impl>();
  try {
    impl->acceptor = Tcp::acceptor(impl->context, Tcp::endpoint(asio::ip::make_address(address), port));
  } catch (const boost::system::system_error& error) {
    return fail("cannot listen on {}:{}: {}", address, port, error.code().message());
  }
  return std::unique_ptr<HttpServer>(new HttpServer(std::move(impl)));
}

void HttpServer::start(Handler handler, BodyLimit body_limit) {
  impl_->service = {std::move(handler), std::move(body_limit)};
  impl_->accept();
  impl_->thread = std::thread([this] { impl_->context.run(); });
}

void HttpServer::stop() {
  impl_->context.stop();
  if (impl_->thread.joinable()) impl_->thread.join();
}

std::string HttpServer::url() const {
  const Tcp::endpoint endpoint = impl_->acceptor.local_endpoint();
  const std::string host = endpoint.address().to_string();
  return fmt::format("http://{}:{}", endpoint.address().is_v6() ? "[" + host + "]" : host, endpoint.port());
}

}  // namespace gpumend
