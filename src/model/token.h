#pragma once

#include <optional>
#include <string>

#include "base/named.h"
#include "base/time.h"

namespace gpumend {

// Of the roles from viewer to admin, which are people's, each may do all that those before it may. An agent's token
// only enrols, and is traded for a node's credential.
enum class Role : std::uint8_t { viewer, technician, operator_, admin, detector, agent, job, tracker, node, anyone };
constexpr auto names_of(Role) {
  return words("viewer", "technician", "operator", "admin", "detector", "agent", "job", "tracker", "node", "anyone");
}
constexpr bool is_person(Role role) { return role <= Role::admin; }
constexpr bool serves_as(Role role, Role needed) {
  return needed == Role::anyone || role == needed || (is_person(role) && role > needed);
}

// A named token. One that has ended is kept, so that its secret can never come back.
struct Token {
  std::uint64_t id = 0;
  std::string name;
  Role role = Role::viewer;
  Time created;
  std::string created_by;
  std::optional<Time> expires;
  std::optional<Time> revoked;
  std::string digest;  // of its secret
  // It came from a backup, and may have been revoked since. It is refused until an admin confirms it.
  bool unconfirmed = false;

  [[nodiscard]] bool valid(Time now) const { return !revoked && (!expires || now < *expires); }
  bool operator==(const Token&) const = default;
};

}  // namespace gpumend
