#include "controller/http/relay.h"

namespace gpumend {
namespace {

constexpr unsigned most_waiting = 20'000;
constexpr std::size_t most_bytes = 256U << 20U;
// A replay takes long, and a leader that hangs is given up when its lease ends.
constexpr Duration to_answer = 15min;

}  // namespace

Response no_leader() { return try_again(503, "no controller leads just now; if that lasts, their logs say why"); }

void Relay::follow(const Leader& leader) {
  const std::scoped_lock lock(mutex_);
  if (leader.holder != leader_.holder) std::exchange(term_, {}).request_stop();
  leader_ = leader;
  idle_.clear();
}

bool Relay::has_leader() const {
  const std::scoped_lock lock(mutex_);
  return !leader_.url.empty();
}

void Relay::pass(Request request, Respond respond) {
  const std::size_t size = request.body.size();
  if (waiting_ >= most_waiting || waiting_bytes_ + size > most_bytes)
    return respond(try_again(503, "too many calls wait for the leader"));
  ++waiting_;
  waiting_bytes_ += size;
  workers_.run([this, size, request = std::move(request), respond = std::move(respond)](const std::stop_token& stop) {
    Response response = send(request, stop);
    --waiting_;
    waiting_bytes_ -= size;
    respond(std::move(response));
  });
}

Response Relay::send(Request request, const std::stop_token& ending) {
  std::unique_lock lock(mutex_);
  const Leader leader = leader_;
  if (leader.url.empty()) return no_leader();
  const std::stop_source term = term_;
  auto client =
      idle_.empty() ? CurlClient::create(leader.url, to_answer, {.pin = leader.pin}) : std::move(idle_.back());
  if (!idle_.empty()) idle_.pop_back();
  lock.unlock();
  if (!client) return error_response(502, client.error().message);

  const std::stop_callback relay(ending, [&] { std::stop_source(term).request_stop(); });
  auto reply = client->send({request.method,
                             request.target,
                             {{"Authorization", request.authorization}, {forwarded_header, "1"}},
                             std::move(request.body)},
                            term.get_token());
  if (!reply && (!client->was_sent() || request.method == "GET"))
    return try_again(503, "the leader cannot be reached: " + reply.error().message);
  if (!reply)
    return error_response(502, "the leader did not answer. It may have carried this out; look before you repeat it");
  lock.lock();
  if (leader == leader_) idle_.push_back(std::move(*client));
  return {.status = static_cast<unsigned>(reply->status),
          .body = std::move(reply->body),
          .retry = reply->retry_after().has_value()};
}

}  // namespace gpumend
