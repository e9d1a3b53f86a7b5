#pragma once

#include <atomic>
#include <filesystem>
#include <vector>

#include "platform/http_client.h"

namespace gpumend {

// A client of a fleet's controllers, any of which takes any call. It stays with one until that fails it. For one thread
// at a time.
class Controllers {
 public:
  // Each of `addresses` is a URL, or several with commas between. `authorities` is a PEM file, or empty for the
  // system's.
  [[nodiscard]] static Result<Controllers> create(const std::vector<std::string>& addresses,
                                                  const std::filesystem::path& authorities, Duration timeout,
                                                  const std::string& server_name = "");
  // For another thread. Both move on together.
  [[nodiscard]] Controllers another() const { return Controllers(shared_); }
  [[nodiscard]] std::size_t count() const { return shared_->urls.size(); }

  // One try. A POST if there is a body, and otherwise a GET.
  [[nodiscard]] Result<HttpReply> send(const std::string& path, const std::string& token,
                                       const std::optional<std::string>& body, const std::stop_token& stop = {});
  // Tries the others too, and waits for a leader, for as long as the request has surely not been carried out.
  [[nodiscard]] Result<HttpReply> insist(const std::string& path, const std::string& token,
                                         const std::optional<std::string>& body, Duration patience);

 private:
  struct Shared {
    std::vector<std::string> urls;
    HttpRoute route;
    Duration timeout{};
    std::atomic<std::size_t> at = 0;
  };

  explicit Controllers(std::shared_ptr<Shared> shared) : shared_(std::move(shared)) {}
  [[nodiscard]] Result<HttpReply> try_once(const HttpRequest& request, const std::stop_token& stop);

  std::shared_ptr<Shared> shared_;
  std::optional<HttpClient> client_;
  std::size_t at_ = 0;
  bool sent_ = false;
};

}  // namespace gpumend
