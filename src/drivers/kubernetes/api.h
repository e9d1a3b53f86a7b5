#pragma once

#include <mutex>
#include <nlohmann/json_fwd.hpp>

#include "drivers/kubernetes/access.h"

namespace gpumend {

// Requests to one API server, from any thread.
class KubeApi {
 public:
  using Each = std::function<void(const nlohmann::json&)>;
  using EachChange = std::function<void(std::string_view type, const nlohmann::json&)>;

  KubeApi(ClusterAccess access, Duration timeout) : access_(std::move(access)), timeout_(timeout) {}

  // Waits out throttling within the timeout, and gets a fresh credential after a 401. If there is a `reader`, it
  // takes the body as it arrives.
  [[nodiscard]] Result<HttpReply> send(HttpRequest request, const std::stop_token& stop,
                                       const CurlClient::BodyReader& reader = {}) const;

  // For these, any answer but a success is an error.
  [[nodiscard]] Result<nlohmann::json> get(const std::string& path, const std::stop_token& stop) const;
  [[nodiscard]] Result<nlohmann::json> post(const std::string& path, const nlohmann::json& body,
                                            const std::stop_token& stop) const;
  // Reads every page of `query`, which has its '?'. Returns the list's resource version.
  [[nodiscard]] Result<std::string> list(const std::string& query, const Each& each, const std::stop_token& stop) const;
  // The same for a kind that the cluster may not have, or that gpumend can do without.
  enum class Listing : std::uint8_t { read, forbidden, not_served };
  [[nodiscard]] Result<Listing> try_list(const std::string& query, const Each& each, const std::stop_token& stop) const;

  // Until the server ends it, keeping `version` up to date. It is emptied if the server no longer has it.
  [[nodiscard]] Result<> watch(const std::string& query, std::string& version, const EachChange& each,
                               const std::stop_token& stop) const;

  [[nodiscard]] static Result<nlohmann::json> document_in(const Result<HttpReply>& reply);
  [[nodiscard]] static HttpRequest patch(std::string path, const nlohmann::json& change, bool strategic = false);
  [[nodiscard]] static tl::unexpected<Error> refusal(const HttpReply& reply);

 private:
  struct Credential {
    std::string token;
    HttpRoute route;
    Time expires = Time::max();
    std::uint64_t generation = 0;
  };
  [[nodiscard]] Result<Credential> credential(const std::stop_token& stop) const;
  [[nodiscard]] Result<CurlClient> client_for(const Credential& shown) const;
  [[nodiscard]] Result<HttpReply> send_once(HttpRequest& request, const CurlClient::BodyReader& reader,
                                            const std::stop_token& stop) const;
  // `status` becomes that of the last answer.
  [[nodiscard]] Result<std::string> list_pages(const std::string& query, const Each& each, long& status,
                                               const std::stop_token& stop) const;

  ClusterAccess access_;
  Duration timeout_;
  mutable std::mutex plugin_mutex_;
  mutable std::optional<Credential> from_plugin_;
  mutable std::uint64_t generation_ = 0;
  mutable std::mutex pool_mutex_;
  mutable std::vector<std::pair<std::uint64_t, CurlClient>> pool_;  // idle, with their credentials' generations
};

}  // namespace gpumend
