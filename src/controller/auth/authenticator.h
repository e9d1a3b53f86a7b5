#pragma once

#include <map>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "model/node_name.h"
#include "model/token.h"
#include "platform/clock.h"

namespace gpumend {

// A token's holder.
struct Caller {
  Role role = Role::anyone;
  std::string name;  // the token's, the node's, the detector's or the tracker's
};

// Who holds which token. Only digests are kept and compared, so the time taken says nothing of one. For any thread.
class Authenticator {
 public:
  struct Finding {
    Caller caller;
    std::string problem;  // why a token that used to be valid is now refused
    bool too_fast = false;
  };
  enum class Charge : bool { nothing, one_request };

  [[nodiscard]] Finding identify(const std::string& digest, Time now, Charge charge);

  // Those that the configuration names, by their digests, and how many requests a second each token may make.
  void configure(std::map<std::string, Caller> callers, std::uint64_t rate);

  [[nodiscard]] std::vector<Token> tokens() const;
  void set_tokens(std::vector<Token> tokens);

  // A standby has no credentials, so a token that it does not know may still be good.
  [[nodiscard]] bool has_credentials() const;
  void set_credentials(std::optional<std::vector<std::pair<NodeName, std::string>>> credentials);
  void set_credential(const NodeName& node, const std::string& digest);

 private:
  struct Credential {
    NodeName node;
    Instant paid_until;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Caller> callers_;
  std::map<std::string, Token> tokens_;
  std::map<std::string, Instant> paid_until_;  // for the two above
  std::unordered_map<std::string, Credential> credentials_;
  std::unordered_map<std::string, std::string_view> digests_;  // by node, into the keys above
  bool has_credentials_ = false;
  std::chrono::nanoseconds cost_{};
};

}  // namespace gpumend
