#pragma once

#include <atomic>

#include "controller/http/http.h"
#include "platform/curl/curl_client.h"
#include "platform/workers.h"
#include "store/store.h"

namespace gpumend {

// Passes a standby's calls to the leader, with their callers' own tokens. For any thread.
class Relay {
 public:
  // Calls that an earlier leader has not answered are given up.
  void follow(const Leader& leader);
  [[nodiscard]] bool has_leader() const;

  void pass(Request request, Respond respond);

 private:
  [[nodiscard]] Response send(Request request, const std::stop_token& ending);

  mutable std::mutex mutex_;
  Leader leader_;
  std::stop_source term_;
  std::vector<CurlClient> idle_;
  std::atomic<unsigned> waiting_ = 0;
  std::atomic<std::size_t> waiting_bytes_ = 0;
  Workers workers_{64};
};

[[nodiscard]] Response no_leader();

}  // namespace gpumend
