// Who may call: the nodes' credentials, and the named tokens.

#include "codec/token_fields.h"
#include "store/rows.h"

namespace gpumend {

Result<std::vector<std::pair<NodeName, std::string>>> Store::credentials() {
  std::vector<std::pair<NodeName, std::string>> all;
  const auto take = [&](const Database::Row& row) {
    return NodeName::parse(row.text(0)).map([&](const NodeName& node) { all.emplace_back(node, row.text(1)); });
  };
  return database_->run("SELECT node, digest FROM credentials", {}, take).map([&] { return std::move(all); });
}

Result<std::string> Store::credential(const NodeName& node) {
  std::string found;
  const auto take = [&](const Database::Row& row) {
    found = row.text(0);
    return Result<>();
  };
  return database_->run("SELECT digest FROM credentials WHERE node = ?", {node.str()}, take).map([&] { return found; });
}

Result<> Store::write_credential(const NodeName& node, const std::string& digest) {
  return begin().and_then([&] { return database_->put("credentials", "node", "digest", {node.str(), digest}); });
}

Result<std::vector<Token>> Store::tokens() {
  std::vector<Token> all;
  const auto take = [&](const Database::Row& row) {
    return append_to(all)(row).map([&] { all.back().digest = row.text(1); });
  };
  return database_->run("SELECT record, digest FROM tokens ORDER BY id", {}, take).map([&] { return std::move(all); });
}

Result<> Store::write(const Token& token) {
  return begin().and_then([&] {
    return database_->put("tokens", "id", "digest, record", {integer(token.id), token.digest, codec::encode(token)});
  });
}

}  // namespace gpumend
