#include "cli/remote.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <iostream>

#include "cli/connection.h"
#include "cli/items.h"
#include "codec/codec.h"
#include "terminal/terminal.h"

namespace gpumend {
namespace {

using codec::Json;

// Shows what would be lost, and asks the user to type the phrase. A script must pass it with --confirm instead.
Result<> confirm_at_terminal(const Error& warning, const std::string& phrase) {
  if (::isatty(STDIN_FILENO) == 0)
    return fail("{}. Nothing was done; to go ahead, add --confirm '{}'", warning.message, phrase);
  complain(warning, 0);
  fmt::print(stderr, "To go ahead, type {}: ", phrase);
  std::string typed;
  std::getline(std::cin, typed);
  if (trim(typed) != phrase) return fail("that is not '{}', so nothing was done", phrase);
  return {};
}

}  // namespace

// CLI11's own support for the environment is no use here. It also applies to the commands that were not chosen, and so
// would overwrite the chosen command's flags.
void Remote::read_environment() {
  for (const auto& [name, setting] :
       {std::pair{"GPUMEND_SERVER", &server}, {"GPUMEND_TOKEN_FILE", &token_file}, {"GPUMEND_CA_FILE", &ca_file}}) {
    if (const char* value = ::secure_getenv(name); value != nullptr && *value != '\0') *setting = value;
  }
}

std::string user_name() {
  if (const char* sudoer = ::secure_getenv("SUDO_USER")) return sudoer;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  ::getpwuid_r(::getuid(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->pw_name : "";
}

int call_and_print(const Remote& remote, const std::string& path, const std::optional<std::string>& body,
                   const std::function<void(const Json&)>& print) {
  auto connection = Connection::open(remote);
  if (!connection) return complain(connection.error(), exit_usage);
  const auto answer = connection->call(path, body);
  if (!answer) return connection->complain_of(answer.error());
  if (remote.json) {
    fmt::print("{}\n", codec::dump(*answer, 2));
  } else {
    print(*answer);
  }
  return 0;
}

int print_list(const Remote& remote, const Listing& listing) {
  auto connection = Connection::open(remote);
  if (!connection) return complain(connection.error(), exit_usage);
  const auto all = connection->call_all(listing);
  if (!all) return connection->complain_of(all.error());
  const Json& items = *all;
  if (remote.json) {
    fmt::print("{}\n", codec::dump(items, 2));
  } else if (items.empty()) {
    fmt::print("{}\n", listing.when_empty);
  } else {
    (listing.as_cards ? print_cards : print_rows)(items, listing.columns);
  }
  return 0;
}

int print_card(const Remote& remote, const Card& card) {
  return call_and_print(remote, fmt::format(fmt::runtime(card.path), percent_encoded(card.subject)), std::nullopt,
                        [&](const Json& answer) {
                          for (const auto& [label, text] : card.lines) {
                            if (const auto line = fill_in(text, answer, true); !line.empty())
                              print_wrapped(fmt::format("{:10}", label), line);
                          }
                        });
}

int send_command(const Remote& remote, const ApiCommand& command) {
  Json body{{"by", user_name()}};
  for (const auto& [key, value] : command.body) {
    if (!value.empty()) body[key] = value;
  }
  for (const auto& [key, given] : command.body_flags) {
    if (given) body[key] = true;
  }
  if (body.contains("cancel_ticket")) {
    const std::string typed = cell(body, "cancel_ticket");
    const auto id = to_number<std::uint64_t>(typed);
    if (!id) return complain({fmt::format("--cancel-ticket: '{}' is not a ticket's id", typed)}, exit_usage);
    body["cancel_ticket"] = *id;
  }
  auto connection = Connection::open(remote);
  if (!connection) return complain(connection.error(), exit_usage);
  const std::string path = fmt::format(fmt::runtime(command.path), percent_encoded(command.subject));
  auto answer = connection->call(path, codec::dump(body));
  if (const std::string phrase = connection->confirmation_wanted(); !answer && !phrase.empty()) {
    if (const auto typed = confirm_at_terminal(answer.error(), phrase); !typed)
      return complain(typed.error(), exit_refused);
    body["confirm"] = phrase;
    answer = connection->call(path, codec::dump(body));
  }
  if (!answer) return connection->complain_of(answer.error());
  fmt::print("{}\n", remote.json ? codec::dump(*answer, 2) : fill_in(command.confirmation, *answer, false));
  if (const std::string remark = fill_in(command.remark, *answer, true); !remote.json && !remark.empty())
    fmt::print("{}\n", remark);
  return 0;
}

}  // namespace gpumend
