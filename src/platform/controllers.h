#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <vector>

#include "platform/http_client.h"

namespace gpumend {

// A client of a fleet's controllers, any of which takes any call. It stays with one controller until that fails, and
// then moves on to the next. It is for one thread at a time.
class Controllers {
 public:
  using MakeClient = std::unique_ptr<HttpClient> (*)(const ServerAddress&, Duration timeout, const ServerTrust&);

  // Each of `addresses` is a URL, or several with commas between them. `authorities` is a PEM file, or is empty to
  // trust the system's.
  [[nodiscard]] static Result<Controllers> create(MakeClient make_client, const std::vector<std::string>& addresses,
                                                  const std::filesystem::path& authorities, Duration timeout,
                                                  const std::string& server_name = "");
  // A client for another thread. When either moves on to the next controller, so does the other.
  [[nodiscard]] Controllers another() const { return Controllers(shared_); }
  [[nodiscard]] std::size_t count() const { return shared_->servers.size(); }

  // Tries once. The request is a POST if there is a body, and otherwise a GET.
  [[nodiscard]] Result<HttpReply> send(const std::string& path, const std::string& token,
                                       const std::optional<std::string>& body, const std::stop_token& stop = {});
  // Also tries the other controllers, and waits for a leader, while it is certain that the request was not carried out.
  [[nodiscard]] Result<HttpReply> insist(const std::string& path, const std::string& token,
                                         const std::optional<std::string>& body, Duration patience);

 private:
  struct Shared {
    MakeClient make_client = nullptr;
    std::vector<ServerAddress> servers;
    ServerTrust trust;
    Duration timeout{};
    std::atomic<std::size_t> current = 0;  // an index into `servers`
  };

  explicit Controllers(std::shared_ptr<Shared> shared) : shared_(std::move(shared)) {}
  [[nodiscard]] Result<HttpReply> try_once(const HttpRequest& request, const std::stop_token& stop);

  std::shared_ptr<Shared> shared_;
  std::shared_ptr<HttpClient> client_;
  std::size_t connected_to_ = 0;
};

}  // namespace gpumend
