#pragma once

#include "controller/http/anonymous_limit.h"
#include "controller/http/channel.h"
#include "controller/http/http_server.h"
#include "platform/clock.h"

// Internal to the HTTP server.
namespace gpumend {

// The requests and answers of one connection, one at a time. It never blocks, and says what it waits for.
class HttpConnection {
 public:
  enum class Wait : std::uint8_t { readable, writable, its_turn, its_time, answer, nothing };

  // What all the connections of one server share.
  struct Service {
    HttpServer::Gate gate;
    Metrics* metrics = nullptr;
    std::shared_ptr<int> large_bodies = std::make_shared<int>();  // a connection holds a copy while it has one
    AnonymousLimit anonymous;
    bool stopping = false;
  };

  // Calling `respond` must cause a later call of `answer`.
  HttpConnection(Channel channel, Service& service, Respond respond);
  ~HttpConnection();

  [[nodiscard]] Wait advance();
  void answer(const Response& response);
  // Call it at the deadline, and then drop the connection. The client is told why, if that can be done at once.
  [[nodiscard]] bool timed_out(Instant now);

  [[nodiscard]] bool idle() const { return stage_ == Stage::reading && !reading_ && input_.empty(); }
  [[nodiscard]] bool known() const { return known_; }
  // For `Wait::its_time`.
  [[nodiscard]] Instant write_at() const { return write_at_; }

 private:
  enum class Stage : std::uint8_t { reading, answering, writing, lingering };
  struct Reading;

  [[nodiscard]] Channel::Halt read();
  [[nodiscard]] Channel::Halt write();
  // Returns whether it made progress.
  [[nodiscard]] bool parse();
  void admit();
  void hand_over();
  void refuse(const Response& response);

  Channel channel_;
  Service* service_;
  Respond respond_;
  Stage stage_ = Stage::reading;
  Instant deadline_;
  Instant write_at_;
  std::string input_;
  std::string output_;
  std::size_t written_ = 0;
  std::unique_ptr<Reading> reading_;
  std::shared_ptr<int> large_body_;
  std::shared_ptr<void> lookup_;
  bool keep_alive_ = true;
  bool head_only_ = false;
  bool known_ = false;
};

}  // namespace gpumend
