#include "platform/controllers.h"

#include <random>

#include "base/text.h"
#include "platform/clock.h"
#include "platform/file.h"

namespace gpumend {
namespace {

constexpr Duration to_be_ready = 2s;
constexpr Duration first_pause = 200ms;
constexpr Duration longest_pause = 2s;

bool unavailable(const Result<HttpReply>& reply) { return !reply || (reply->status >= 502 && reply->status <= 504); }

}  // namespace

Result<Controllers> Controllers::create(const std::vector<std::string>& addresses,
                                        const std::filesystem::path& authorities, Duration timeout,
                                        const std::string& server_name) {
  auto shared = std::make_shared<Shared>();
  shared->timeout = timeout;
  shared->route.server_name = server_name;
  const std::string all = join(addresses, ",");
  for (const std::string_view each : split(all, ',')) {
    if (const auto client = HttpClient::create(shared->urls.emplace_back(trim(each)), timeout); !client)
      return failure(client);
  }
  if (!authorities.empty()) {
    auto text = read_file(authorities);
    if (!text) return failure(text);
    if (!contains(*text, "BEGIN CERTIFICATE")) return fail("{} holds no certificate in PEM", authorities.string());
    shared->route.authorities = std::move(*text);
  }
  return Controllers(std::move(shared));
}

Result<HttpReply> Controllers::try_once(const HttpRequest& request, const std::stop_token& stop) {
  if (!client_ || at_ != shared_->at) {
    at_ = shared_->at;
    auto made = HttpClient::create(shared_->urls[at_], shared_->timeout, shared_->route);
    if (!made) return failure(made);
    client_ = std::move(*made);
  }
  auto reply = client_->send(request, stop);
  sent_ = client_->was_sent();
  if (std::size_t failed = at_; unavailable(reply))
    shared_->at.compare_exchange_strong(failed, (at_ + 1) % shared_->urls.size());
  return reply;
}

Result<HttpReply> Controllers::send(const std::string& path, const std::string& token,
                                    const std::optional<std::string>& body, const std::stop_token& stop) {
  return try_once({body ? "POST" : "GET", path, {{"Authorization", "Bearer " + token}}, body.value_or("")}, stop);
}

Result<HttpReply> Controllers::insist(const std::string& path, const std::string& token,
                                      const std::optional<std::string>& body, Duration patience) {
  const Instant deadline = steady_clock() + patience;
  const std::size_t count = shared_->urls.size();
  std::minstd_rand jitter{std::random_device()()};
  for (Duration pause = first_pause;; pause = std::min(2 * pause, longest_pause)) {
    std::optional<HttpReply> put_off;
    std::vector<std::string> problems;
    for (std::size_t tried = 0; tried < count; ++tried) {
      // One that hangs must be found out before it is given a command, which could then not be repeated.
      Result<HttpReply> reply = HttpReply{200};
      if (count > 1) reply = try_once({.path = "/readyz", .timeout = to_be_ready}, {});
      if (!unavailable(reply)) {
        reply = send(path, token, body);
        const bool asked_to_wait = reply && !reply->ok() && reply->retry_after();
        if (!asked_to_wait && !unavailable(reply)) return reply;
        if (!asked_to_wait && body && sent_)
          return reply ? reply
                       : fail("{}. It may have been carried out; look before you repeat it", reply.error().message);
      }
      if (!reply) problems.push_back(reply.error().message);
      if (reply && (!put_off || reply->retry_after())) put_off = std::move(*reply);
    }
    if (!put_off) return fail("{}", join(problems, "; "));
    if (!put_off->retry_after() || steady_clock() >= deadline) return *put_off;
    sleep_for(Duration(std::uniform_int_distribution(pause.count() / 2, pause.count())(jitter)), {});
  }
}

}  // namespace gpumend
