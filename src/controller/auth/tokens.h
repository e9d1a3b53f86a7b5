#pragma once

#include <filesystem>
#include <vector>

#include "base/result.h"
#include "model/records.h"
#include "model/token.h"

// Changes to the named tokens.
namespace gpumend {

// All the tokens there have been, and what has been done to them that is not stored yet.
class TokenBook {
 public:
  TokenBook(std::vector<Token> tokens, std::string actor, Time now)
      : tokens_(std::move(tokens)), actor_(std::move(actor)), now_(now) {}

  // The one of that name that is neither revoked nor expired.
  [[nodiscard]] const Token* find(std::string_view name) const;
  void add(std::string name, Role role, std::optional<Time> expires, std::string digest, std::string_view reason);
  void revoke(std::uint64_t id, std::string_view reason);
  // This is for a token that came from a backup.
  void confirm(std::uint64_t id, std::string_view reason);

  // admin.token, enrol.token and job.token. Each is written if the store has never had it. One that holds a secret
  // which the store has never seen replaces the token of its name, which is the way back in for who has lost every
  // token.
  [[nodiscard]] Result<> take_files(const std::filesystem::path& folder);

  [[nodiscard]] const std::vector<Token>& tokens() const { return tokens_; }
  [[nodiscard]] const std::vector<Token>& changed() const { return changed_; }
  [[nodiscard]] const std::vector<HistoryEntry>& history() const { return history_; }

 private:
  void record(const Token& token, const std::string& text, std::string_view reason);

  std::vector<Token> tokens_;
  std::string actor_;
  Time now_;
  std::vector<Token> changed_;
  std::vector<HistoryEntry> history_;
};

}  // namespace gpumend
