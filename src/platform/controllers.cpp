#include "platform/controllers.h"

#include <random>

#include "base/text.h"
#include "platform/clock.h"
#include "platform/file.h"

namespace gpumend {
namespace {

constexpr Duration readiness_timeout = 2s;
constexpr Duration first_pause = 200ms;
constexpr Duration longest_pause = 2s;

bool unavailable(const Result<HttpReply>& reply) { return !reply || (reply->status >= 502 && reply->status <= 504); }

}  // namespace

Result<Controllers> Controllers::create(MakeClient make_client, const std::vector<std::string>& addresses,
                                        const std::filesystem::path& authorities, Duration timeout,
                                        const std::string& server_name) {
  auto shared = std::make_shared<Shared>();
  shared->make_client = make_client;
  shared->timeout = timeout;
  shared->trust.server_name = server_name;
  const std::string all = join(addresses, ",");
  for (const std::string_view each : split(all, ',')) {
    auto server = ServerAddress::parse(trim(each));
    if (!server) return failure(server);
    shared->servers.push_back(std::move(*server));
  }
  if (!authorities.empty()) {
    auto text = read_file(authorities);
    if (!text) return failure(text);
    if (!contains(*text, "BEGIN CERTIFICATE")) return fail("{} holds no certificate in PEM", authorities.string());
    shared->trust.authorities = std::move(*text);
  }
  return Controllers(std::move(shared));
}

Result<HttpReply> Controllers::try_once(const HttpRequest& request, const std::stop_token& stop) {
  if (!client_ || connected_to_ != shared_->current) {
    connected_to_ = shared_->current;
    client_ = shared_->make_client(shared_->servers[connected_to_], shared_->timeout, shared_->trust);
  }
  auto reply = client_->send(request, stop);
  if (std::size_t failed = connected_to_; unavailable(reply))
    shared_->current.compare_exchange_strong(failed, (connected_to_ + 1) % count());
  return reply;
}

Result<HttpReply> Controllers::send(const std::string& path, const std::string& token,
                                    const std::optional<std::string>& body, const std::stop_token& stop) {
  return try_once({body ? "POST" : "GET", path, {{"Authorization", "Bearer " + token}}, body.value_or("")}, stop);
}

Result<HttpReply> Controllers::insist(const std::string& path, const std::string& token,
                                      const std::optional<std::string>& body, Duration patience) {
  const Instant deadline = steady_clock() + patience;
  std::minstd_rand jitter{std::random_device()()};
  for (Duration pause = first_pause;; pause = std::min(2 * pause, longest_pause)) {
    std::optional<HttpReply> last_answer;
    std::vector<std::string> problems;
    for (std::size_t tried = 0; tried < count(); ++tried) {
      // A command cannot be repeated once it is sent, so first make sure that this controller does not hang.
      Result<HttpReply> reply = HttpReply{200};
      if (count() > 1) reply = try_once({.path = "/readyz", .timeout = readiness_timeout}, {});
      if (!unavailable(reply)) {
        reply = send(path, token, body);
        const bool asked_to_wait = reply && !reply->ok() && reply->retry_after();
        if (!asked_to_wait && !unavailable(reply)) return reply;
        if (!asked_to_wait && body && client_->was_sent())
          return reply ? reply
                       : fail("{}. It may have been carried out; look before you repeat it", reply.error().message);
      }
      if (!reply) problems.push_back(reply.error().message);
      if (reply && (!last_answer || reply->retry_after())) last_answer = std::move(*reply);
    }
    if (!last_answer) return fail("{}", join(problems, "; "));
    if (!last_answer->retry_after() || steady_clock() >= deadline) return *last_answer;
    sleep_for(Duration(std::uniform_int_distribution(pause.count() / 2, pause.count())(jitter)), {});
  }
}

}  // namespace gpumend
