#include "controller/auth/authenticator.h"

#include <fmt/format.h>

#include <algorithm>

namespace gpumend {
namespace {

// A token may spend this much of its rate at once.
constexpr Duration burst = 5s;

}  // namespace

Authenticator::Finding Authenticator::identify(const std::string& digest, Time now, Charge charge) {
  const std::scoped_lock lock(mutex_);
  Finding finding;
  Instant* paid_until = nullptr;
  if (const auto token = tokens_.find(digest); token != tokens_.end()) {
    const Token& known = token->second;
    if (known.revoked) return {.problem = "this token was revoked at " + format_time(*known.revoked)};
    if (known.expires && !known.valid(now)) return {.problem = "this token expired at " + format_time(*known.expires)};
    if (known.unconfirmed) {
      return {.problem =
                  fmt::format("this token came from a backup, and may have been revoked since. An admin can run "
                              "'gpumend tokens confirm {}'. If no admin's token works, put admin.token into each "
                              "controller's data folder and restart the leader",
                              known.name)};
    }
    finding.caller = {known.role, known.name};
  } else if (const auto caller = callers_.find(digest); caller != callers_.end()) {
    finding.caller = caller->second;
  } else if (const auto credential = credentials_.find(digest); credential != credentials_.end()) {
    finding.caller = {Role::node, credential->second.node.str()};
    paid_until = &credential->second.paid_until;
  }
  if (charge == Charge::nothing || finding.caller.role == Role::anyone) return finding;
  if (paid_until == nullptr) paid_until = &paid_until_[digest];
  const Instant at = steady_clock();
  const Instant due = std::max(*paid_until, at) + cost_;
  finding.too_fast = due > at + burst;
  if (!finding.too_fast) *paid_until = due;
  return finding;
}

void Authenticator::configure(std::map<std::string, Caller> callers, std::uint64_t rate) {
  const std::scoped_lock lock(mutex_);
  callers_ = std::move(callers);
  cost_ = std::chrono::nanoseconds(1s) / rate;
}

std::vector<Token> Authenticator::tokens() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Token> all;
  all.reserve(tokens_.size());
  for (const auto& [digest, token] : tokens_) all.push_back(token);
  std::ranges::sort(all, {}, &Token::id);
  return all;
}

void Authenticator::set_tokens(std::vector<Token> tokens) {
  const std::scoped_lock lock(mutex_);
  tokens_.clear();
  for (Token& token : tokens) tokens_.emplace(std::string(token.digest), std::move(token));
}

bool Authenticator::has_credentials() const {
  const std::scoped_lock lock(mutex_);
  return has_credentials_;
}

void Authenticator::set_credentials(std::optional<std::vector<std::pair<NodeName, std::string>>> credentials) {
  const std::scoped_lock lock(mutex_);
  digests_.clear();
  credentials_.clear();
  has_credentials_ = credentials.has_value();
  if (!credentials) return;
  for (auto& [node, digest] : *credentials)
    digests_[node.str()] = credentials_.emplace(std::move(digest), Credential{node}).first->first;
}

void Authenticator::set_credential(const NodeName& node, const std::string& digest) {
  const std::scoped_lock lock(mutex_);
  std::string_view& held = digests_[node.str()];
  credentials_.erase(std::string(held));
  held = credentials_.emplace(digest, Credential{node}).first->first;
}

}  // namespace gpumend
