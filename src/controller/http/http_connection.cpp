#include "controller/http/http_connection.h"

#include <array>
#include <utility>
// clang-format off
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
// clang-format on

#include "base/text.h"

namespace gpumend {
namespace {

namespace http = boost::beast::http;
using Halt = Channel::Halt;

constexpr Duration idle_limit = 2min;
constexpr Duration header_limit = 10s;
constexpr Duration transfer_limit = 30s;
constexpr Duration linger_limit = 5s;

constexpr long max_large_bodies = 8;
constexpr std::size_t read_size = 16384;
constexpr int steps_in_a_turn = 32;

// The console loads only its own files, turns no text into markup, and cannot be framed.
constexpr std::string_view fixed_headers =
    "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\nReferrer-Policy: no-referrer\r\n"
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'\r\n";

Response too_large(std::size_t limit) {
  return error_response(413, fmt::format("the body is larger than {} bytes", limit));
}

}  // namespace

struct HttpConnection::Reading {
  http::request_parser<http::string_body> parser;
  Request request;
  std::variant<Response, HttpServer::Admission> verdict;
  std::size_t limit = 0;
};

HttpConnection::HttpConnection(Channel channel, Service& service, Respond respond)
    : channel_(std::move(channel)),
      service_(&service),
      respond_(std::move(respond)),
      deadline_(steady_clock() + header_limit) {}

HttpConnection::~HttpConnection() = default;

HttpConnection::Wait HttpConnection::advance() {
  for (int step = 0; step < steps_in_a_turn; ++step) {
    if (stage_ == Stage::answering) return Wait::answer;
    if (service_->stopping && (idle() || stage_ == Stage::lingering)) return Wait::nothing;
    if (stage_ == Stage::reading && parse()) continue;
    if (stage_ == Stage::writing && steady_clock() < write_at_) return Wait::its_time;
    switch (stage_ == Stage::writing ? write() : read()) {
      case Halt::none: break;
      case Halt::until_readable: return Wait::readable;
      case Halt::until_writable: return Wait::writable;
      case Halt::closed: return Wait::nothing;
      case Halt::not_tls: refuse(error_response(400, "this port speaks TLS, so its address starts with https://"));
    }
  }
  return Wait::its_turn;
}

Halt HttpConnection::read() {
  std::array<char, read_size> buffer;
  const Channel::Moved moved = channel_.read(buffer);
  if (stage_ == Stage::reading) input_.append(buffer.data(), moved.bytes);
  return moved.halt;
}

Halt HttpConnection::write() {
  const Channel::Moved moved = channel_.write(std::string_view(output_).substr(written_));
  written_ += moved.bytes;
  if (written_ < output_.size()) return moved.halt;
  std::string().swap(output_);
  written_ = 0;
  stage_ = keep_alive_ ? Stage::reading : Stage::lingering;
  if (!reading_) deadline_ = steady_clock() + (keep_alive_ ? idle_limit : linger_limit);
  // Closing with unread input would reset the connection, and the client would never see the refusal.
  if (!keep_alive_) channel_.finish();
  return Halt::none;
}

bool HttpConnection::parse() {
  if (reading_ && reading_->parser.is_done()) {
    hand_over();
    return true;
  }
  if (input_.empty()) return false;
  if (!reading_) {
    reading_ = std::make_unique<Reading>();
    reading_->parser.header_limit(max_request_header);
    reading_->parser.body_limit(std::numeric_limits<std::uint64_t>::max());  // until the header says who is asking
    deadline_ = std::min(deadline_, steady_clock() + header_limit);
    head_only_ = false;
  }
  const bool had_header = reading_->parser.is_header_done();
  boost::system::error_code error;
  const std::size_t used = reading_->parser.put(boost::asio::buffer(input_), error);
  input_.erase(0, used);
  if (input_.empty()) std::string().swap(input_);
  if (error == http::error::need_more && input_.size() <= max_request_header) return used > 0;
  if (error == http::error::body_limit) {
    refuse(too_large(reading_->limit));
  } else if (error == http::error::header_limit || error == http::error::need_more) {
    refuse(error_response(431, fmt::format("the header is larger than {} bytes", max_request_header)));
  } else if (error) {
    refuse(error_response(400, "not a valid HTTP request: " + error.message()));
  } else if (!had_header && reading_->parser.is_header_done()) {
    admit();
  }
  return true;
}

void HttpConnection::admit() {
  auto& parser = reading_->parser;
  const auto& message = parser.get();
  reading_->request = {std::string(message.method_string()), std::string(message.target()),
                       std::string(message[http::field::authorization]), !message[forwarded_header].empty()};
  head_only_ = message.method() == http::verb::head;
  keep_alive_ = message.keep_alive() && message.version() >= 11;
  reading_->verdict = service_->gate(reading_->request);
  if (auto* response = std::get_if<Response>(&reading_->verdict))
    write_at_ = service_->anonymous.apply(*response, steady_clock());
  const auto* admission = std::get_if<HttpServer::Admission>(&reading_->verdict);
  known_ = known_ || (admission != nullptr && admission->known);

  // A small body is read even if it is not wanted, which saves the connection.
  const std::size_t limit = reading_->limit = admission != nullptr ? admission->body_limit : read_size;
  const std::uint64_t size = parser.content_length().value_or(parser.chunked() ? limit : 0);
  const bool waits = boost::beast::iequals(message[http::field::expect], "100-continue");
  if (admission == nullptr && (size >= limit || waits)) return refuse(std::get<Response>(reading_->verdict));
  if (size > limit) return refuse(too_large(limit));
  parser.body_limit(limit);
  if (size > max_request_body) {
    if (service_->large_bodies.use_count() > max_large_bodies)
      return refuse(try_again(503, "too many large requests are under way; try again in a minute"));
    large_body_ = service_->large_bodies;
  }
  deadline_ = steady_clock() + transfer_limit;
  if (!waits || !keep_alive_) return;
  output_ = "HTTP/1.1 100 Continue\r\n\r\n";
  stage_ = Stage::writing;
}

void HttpConnection::hand_over() {
  const std::unique_ptr<Reading> done = std::move(reading_);
  if (const auto* response = std::get_if<Response>(&done->verdict)) return answer(*response);
  if (!std::get<HttpServer::Admission>(done->verdict).known) {
    lookup_ = service_->anonymous.begin_lookup();
    if (!lookup_) return answer(try_again(503, "too many calls with unknown tokens wait for the leader"));
  }
  stage_ = Stage::answering;
  deadline_ = Instant::max();
  done->request.body = std::move(done->parser.get().body());
  std::get<HttpServer::Admission>(done->verdict).handle(std::move(done->request), respond_);
}

void HttpConnection::refuse(const Response& response) {
  keep_alive_ = false;
  answer(response);
  reading_.reset();
}

void HttpConnection::answer(const Response& response) {
  service_->metrics->count_answer(response.status);
  large_body_.reset();
  lookup_.reset();
  keep_alive_ = keep_alive_ && !service_->stopping;
  const auto reason = http::obsolete_reason(http::int_to_status(response.status));
  const std::string_view ending = response.body.ends_with('\n') ? "" : "\n";
  output_ =
      fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\n{}{}{}{}\r\n", response.status,
                  std::string_view(reason.data(), reason.size()), response.type, response.body.size() + ending.size(),
                  fixed_headers, response.status == 401 ? "WWW-Authenticate: Bearer\r\n" : "",
                  response.retry ? "Retry-After: 1\r\n" : "", keep_alive_ ? "" : "Connection: close\r\n");
  if (!head_only_) output_.append(response.body).append(ending);
  stage_ = Stage::writing;
  deadline_ = std::max(steady_clock(), write_at_) + transfer_limit;
}

bool HttpConnection::timed_out(Instant now) {
  if (now < deadline_) return false;
  if (stage_ != Stage::reading || !reading_) return true;
  refuse(error_response(408, fmt::format("a request's header must come within {}, and its body within {}",
                                         format_duration(header_limit), format_duration(transfer_limit))));
  std::ignore = write();
  return true;
}

}  // namespace gpumend
