#include "cli/records.h"

#include "cli/connection.h"
#include "cli/items.h"
#include "terminal/terminal.h"

namespace gpumend {
namespace {

constexpr int exit_broken = 2;

}  // namespace

int create_token(const Remote& remote, const std::map<std::string, std::string>& keys) {
  codec::Json body{{"by", user_name()}};
  for (const auto& [key, value] : keys) {
    if (!value.empty()) body[key] = value;
  }
  return ask(remote, "tokens", codec::dump(body), [](const codec::Json& token) {
    fmt::print("{}\n", cell(token, "secret"));
    fmt::print(stderr, "{}{}. Keep the secret: it cannot be shown again.\n",
               fill_in("Made the token {name}, with the role {role}", token, false),
               fill_in(", until {expires}", token, true));
  });
}

int show_audit(const Result<std::string>& audit, const std::string& done, bool json) {
  const auto found = audit.and_then(codec::parse);
  if (!found) return complain(found.error(), exit_usage);
  const bool intact = cell(*found, "intact") == "yes";
  if (json) {
    fmt::print("{}\n", codec::dump(*found, 2));
  } else if (intact) {
    fmt::print("{}{}\n{}", done, fill_in("The history is intact, up to entry {entries}.", *found, false),
               fill_in("Keep this elsewhere, for a later --anchor: {anchor}\n", *found, true));
  } else {
    fmt::print("{}The history is NOT intact: {}.\n", done, cell(*found, "problem"));
  }
  return intact ? 0 : exit_broken;
}

int audit_remotely(const Remote& remote, const std::string& anchor) {
  auto connection = Connection::open(remote);
  if (!connection) return complain(connection.error(), exit_usage);
  const auto answer = connection->call(anchor.empty() ? "audit" : "audit?anchor=" + percent_encoded(anchor));
  return answer ? show_audit(codec::dump(*answer), "", remote.json) : connection->complain_of(answer.error());
}

}  // namespace gpumend
