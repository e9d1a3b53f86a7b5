#include "drivers/kubernetes/api.h"

#include "base/text.h"
#include "drivers/document.h"
#include "platform/clock.h"

namespace gpumend {
namespace {

constexpr int page_size = 250;
constexpr std::size_t max_pages = 10'000;
constexpr std::size_t max_event_bytes = 8U << 20U;
// A connection that dies in silence is noticed only when its watch should have ended.
constexpr std::chrono::seconds watch_length = 2min;

}  // namespace

Result<KubeApi::Credential> KubeApi::credential(const std::stop_token& stop) const {
  if (access_.token_file)
    return access_.token_file->read().map([&](const std::string& token) { return Credential{token, access_.route}; });
  if (!access_.plugin) return Credential{access_.token, access_.route};

  const std::scoped_lock lock(plugin_mutex_);
  if (from_plugin_ && wall_clock() + timeout_ < from_plugin_->expires) return *from_plugin_;
  Invocation plugin = *access_.plugin;
  plugin.timeout = timeout_;
  // What it prints is a secret, so no error quotes it.
  const auto done = run_process(plugin, stop);
  if (!done) return failure(done);
  if (!done->succeeded())
    return fail("{} {}: {}", plugin.arguments.front(), done->ending, printable(trim(done->errors), 300));
  const Document said = at(parse_document(done->output).value_or(Document()), {"status"});
  Credential fresh{text_at(said, {"token"}), access_.route,
                   parse_time(text_at(said, {"expirationTimestamp"})).value_or(Time::max()), ++generation_};
  if (said.contains("clientCertificateData")) {
    fresh.route.certificate = text_at(said, {"clientCertificateData"});
    fresh.route.key = text_at(said, {"clientKeyData"});
  }
  if (fresh.token.empty() && fresh.route.certificate.empty())
    return fail("{} printed no credential", plugin.arguments.front());
  from_plugin_ = fresh;
  return fresh;
}

Result<CurlClient> KubeApi::client_for(const Credential& shown) const {
  if (const std::scoped_lock lock(pool_mutex_); !pool_.empty()) {
    auto [generation, idle] = std::move(pool_.back());
    pool_.pop_back();
    if (generation == shown.generation) return std::move(idle);
  }
  return CurlClient::create(access_.server, timeout_, shown.route);
}

Result<HttpReply> KubeApi::send_once(HttpRequest& request, const CurlClient::BodyReader& reader,
                                     const std::stop_token& stop) const {
  const auto shown = credential(stop);
  if (!shown) return failure(shown);
  if (!shown->token.empty()) request.headers["Authorization"] = "Bearer " + shown->token;
  Result<CurlClient> client = client_for(*shown);
  if (!client) return failure(client);
  auto reply = client->stream(request, reader, stop);
  const std::scoped_lock lock(pool_mutex_);
  if (reply) pool_.emplace_back(shown->generation, std::move(*client));
  return reply;
}

Result<HttpReply> KubeApi::send(HttpRequest request, const std::stop_token& stop,
                                const CurlClient::BodyReader& reader) const {
  const Instant end = steady_clock() + timeout_;
  for (bool renewed = false;;) {
    auto reply = send_once(request, reader, stop);
    if (!reply) return reply;
    if (reply->status == 401 && !std::exchange(renewed, true)) {
      const std::scoped_lock lock(plugin_mutex_);
      from_plugin_.reset();
      continue;
    }
    // A disruption budget says no with the same code.
    const bool throttled = reply->status == 429 && !contains(reply->body, "DisruptionBudget");
    const Duration pause = std::max<Duration>(reply->retry_after().value_or(1s), 100ms);
    if (!throttled || steady_clock() + pause >= end || !sleep_for(pause, stop)) return reply;
  }
}

Result<Document> KubeApi::get(const std::string& path, const std::stop_token& stop) const {
  return document_in(send({.path = path}, stop));
}

Result<Document> KubeApi::post(const std::string& path, const Document& body, const std::stop_token& stop) const {
  return document_in(send({"POST", path, {}, dump_document(body)}, stop));
}

Result<std::string> KubeApi::list(const std::string& query, const Each& each, const std::stop_token& stop) const {
  long status = 0;
  return list_pages(query, each, status, stop);
}

Result<KubeApi::Listing> KubeApi::try_list(const std::string& query, const Each& each,
                                           const std::stop_token& stop) const {
  long status = 0;
  const auto listed = list_pages(query, each, status, stop);
  if (status == 403) return Listing::forbidden;
  if (status == 404) return Listing::not_served;
  return listed.map([](const std::string&) { return Listing::read; });
}

Result<std::string> KubeApi::list_pages(const std::string& query, const Each& each, long& status,
                                        const std::stop_token& stop) const {
  std::string next;
  for (std::size_t pages = 0; pages < max_pages; ++pages) {
    const auto reply =
        send({.path = fmt::format("{}&limit={}&continue={}", query, page_size, percent_encoded(next))}, stop);
    if (reply) status = reply->status;
    const auto page = document_in(reply);
    if (!page) return failure(page);
    // A malformed answer must not be mistaken for a node with no pods.
    if (!text_at(*page, {"kind"}).ends_with("List")) return fail("Kubernetes answered, but not with a list");
    std::ranges::for_each(list_at(*page, {"items"}), each);
    next = text_at(*page, {"metadata", "continue"});
    if (next.empty()) return text_at(*page, {"metadata", "resourceVersion"});
  }
  return fail("a list from Kubernetes has no end");
}

Result<> KubeApi::watch(const std::string& query, std::string& version, const EachChange& each,
                        const std::stop_token& stop) const {
  Result<> outcome;
  const auto take_event = [&](const Document& event) -> Result<> {
    const Document& object = at(event, {"object"});
    const std::string type = text_at(event, {"type"});
    if (type == "ERROR" && at(object, {"code"}) == 410) {
      version.clear();
      return {};
    }
    if (type == "ERROR" || text_at(object, {"metadata", "resourceVersion"}).empty())
      return fail("a watch failed: {}", printable(text_at(object, {"message"}), 300));
    version = text_at(object, {"metadata", "resourceVersion"});
    if (type != "BOOKMARK") each(type, object);
    return {};
  };
  std::string pending;
  const auto take = [&](std::string_view data) {
    pending += data;
    std::size_t start = 0;
    for (std::size_t end = 0; outcome && !version.empty() && (end = pending.find('\n', start)) != std::string::npos;
         start = end + 1)
      outcome = parse_document(std::string_view(pending).substr(start, end - start)).and_then(take_event);
    pending.erase(0, start);
    if (pending.size() > max_event_bytes) outcome = fail("a watch sent an event with no end");
    return outcome && !version.empty();
  };
  const auto reply =
      send({.path = fmt::format("{}&watch=1&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}", query,
                                watch_length.count(), percent_encoded(version)),
            .timeout = watch_length + timeout_},
           stop, take);
  if (!reply) return failure(reply);
  if (reply->status == 410) version.clear();
  return reply->ok() || reply->status == 410 ? outcome : refusal(*reply);
}

Result<Document> KubeApi::document_in(const Result<HttpReply>& reply) {
  if (!reply) return failure(reply);
  if (!reply->ok()) return refusal(*reply);
  return parse_document(reply->body).map_error([](const Error& error) {
    return Error{"Kubernetes answered, but " + error.message};
  });
}

HttpRequest KubeApi::patch(std::string path, const Document& change, bool strategic) {
  return {"PATCH",
          std::move(path) + "?fieldManager=gpumend",
          {{"Content-Type", strategic ? "application/strategic-merge-patch+json" : "application/merge-patch+json"}},
          dump_document(change)};
}

tl::unexpected<Error> KubeApi::refusal(const HttpReply& reply) {
  const std::string message = text_at(parse_document(reply.body).value_or(Document()), {"message"});
  return fail("Kubernetes answered {}: {}", reply.status, printable(message.empty() ? trim(reply.body) : message, 400));
}

}  // namespace gpumend
