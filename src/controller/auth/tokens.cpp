#include "controller/auth/tokens.h"

#include <algorithm>

#include "base/text.h"
#include "platform/secret.h"

namespace gpumend {

const Token* TokenBook::find(std::string_view name) const {
  const auto found =
      std::ranges::find_if(tokens_, [&](const Token& each) { return each.name == name && each.valid(now_); });
  return found == tokens_.end() ? nullptr : &*found;
}

void TokenBook::record(const Token& token, const std::string& text, std::string_view reason) {
  changed_.push_back(token);
  history_.push_back({.time = now_,
                      .kind = HistoryKind::configuration,
                      .actor = actor_,
                      .text = reason.empty() ? text : fmt::format("{}: {}", text, reason)});
}

void TokenBook::add(std::string name, Role role, std::optional<Time> expires, std::string digest,
                    std::string_view reason) {
  const std::uint64_t id = tokens_.empty() ? 1 : tokens_.back().id + 1;
  const Token& token =
      tokens_.emplace_back(Token{id, std::move(name), role, now_, actor_, expires, {}, std::move(digest)});
  record(token,
         fmt::format("Made the token {}, with the role {}{}", token.name, role,
                     expires ? ", until " + format_time(*expires) : ""),
         reason);
}

void TokenBook::revoke(std::uint64_t id, std::string_view reason) {
  Token& token = *std::ranges::find(tokens_, id, &Token::id);
  token.revoked = now_;
  record(token, "Revoked the token " + token.name, reason);
}

void TokenBook::confirm(std::uint64_t id, std::string_view reason) {
  Token& token = *std::ranges::find(tokens_, id, &Token::id);
  if (std::exchange(token.unconfirmed, false)) record(token, "Confirmed the token " + token.name, reason);
}

Result<> TokenBook::take_files(const std::filesystem::path& folder) {
  for (const auto& [name, role] : {std::pair{"admin", Role::admin}, {"enrol", Role::agent}, {"job", Role::job}}) {
    const std::filesystem::path file = folder / fmt::format("{}.token", name);
    if (std::error_code error;
        !std::filesystem::exists(file, error) && std::ranges::count(tokens_, name, &Token::name) > 0)
      continue;
    const auto secret = read_or_make_secret(file);
    if (!secret) return failure(secret);
    const auto known = std::ranges::find(tokens_, digest(*secret), &Token::digest);
    if (known != tokens_.end() && known->name != name)
      return fail("{} is the same as the token {}, and must differ", file.string(), known->name);
    if (known != tokens_.end() && !known->revoked) confirm(known->id, "its file is in the data folder");
    if (known != tokens_.end()) continue;
    if (const Token* old = find(name)) revoke(old->id, "its file holds a new one");
    add(name, role, std::nullopt, digest(*secret), "");
  }
  return {};
}

}  // namespace gpumend
