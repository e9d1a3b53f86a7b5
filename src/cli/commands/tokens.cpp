// `gpumend tokens` with its subcommands, and `gpumend whoami`.

#include "cli/commands/commands.h"
#include "cli/items.h"
#include "cli/remote_command.h"
#include "codec/codec.h"

namespace gpumend {
namespace {

// Only the secret goes to standard output, so that it can be redirected to a file.
int create_token(const Remote& remote, const std::map<std::string, std::string>& keys) {
  codec::Json body{{"by", user_name()}};
  for (const auto& [key, value] : keys) {
    if (!value.empty()) body[key] = value;
  }
  return call_and_print(remote, "tokens", codec::dump(body), [](const codec::Json& token) {
    fmt::print("{}\n", cell(token, "secret"));
    fmt::print(stderr, "{}{}. Keep the secret: it cannot be shown again.\n",
               fill_in("Made the token {name}, with the role {role}", token, false),
               fill_in(", until {expires}", token, true));
  });
}

}  // namespace

void add_token_commands(Program& program, Remote& remote) {
  ListCommand tokens = ListCommand::add(program, remote, "List the tokens, make one, or revoke one",
                                        {"tokens",
                                         {"name", "role", "state", "unconfirmed", "expires", "created", "created_by"},
                                         "id",
                                         "There are no tokens."});
  tokens.allow_subcommand();

  const auto keys = std::make_shared<std::map<std::string, std::string>>();
  Command create = add_remote_command(program, remote, "tokens create", "Make a token, and print its secret this once",
                                      [&remote, keys] { return create_token(remote, *keys); });
  create.option("NAME", (*keys)["name"], "The person's or the detector's, which the history shows").required();
  create.option("--role", (*keys)["role"], "viewer, technician, operator, admin, detector, agent or job")
      .value_name("ROLE")
      .required();
  create.option("--for", (*keys)["for"], "Such as 90d; without it, until it is revoked").value_name("TIME");
  create.option("--reason", (*keys)["reason"], "Goes into the history");

  PostCommand::add(program, remote, "tokens revoke", {"NAME"}, "End a token at once",
                   {.path = "tokens/{}/revoke", .confirmation = "Revoked the token {name}."});
  PostCommand::add(program, remote, "tokens confirm", {"NAME"}, "Let a token from a backup work again",
                   {.path = "tokens/{}/confirm", .confirmation = "Confirmed the token {name}."});

  add_remote_command(program, remote, "whoami", "Show your token's name and role", [&remote] {
    return print_card(remote, {"whoami", "", {{"Name", "{name}"}, {"Role", "{role}"}}});
  });
}

}  // namespace gpumend
