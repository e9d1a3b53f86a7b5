#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

// Calls one route of the API and prints its answer, which is all that most of the operator's commands do.
namespace gpumend {

// The store keeps ids as signed 64-bit integers.
constexpr std::uint64_t highest_id = std::numeric_limits<std::int64_t>::max();

// How to reach the controller, and whether to print its answers as JSON.
struct Remote {
  std::string server = "http://127.0.0.1:7740";  // or several, with commas between
  std::string ca_file;
  std::string token_file;  // empty means data/admin.token, where `gpumend serve` with no configuration puts it
  bool json = false;

  // Takes GPUMEND_SERVER, GPUMEND_TOKEN_FILE and GPUMEND_CA_FILE, where they are set.
  void read_environment();
};

// A list to fetch and print.
struct Listing {
  std::string path;                  // below /api/v1
  std::vector<std::string> columns;  // keys of an item; a column's heading is its key in capitals
  std::string cursor;                // the key that the next page starts after; empty if the list is never paged
  std::string when_empty;
  bool as_cards = false;                       // one key a line, for items too wide for a table
  std::map<std::string, std::string> filters;  // the query; empty values are left out
};

// A command to post to the controller.
struct ApiCommand {
  std::string path;                         // below /api/v1, with {} where `subject` goes
  std::string subject;                      // such as a node's name or a repair's id
  std::map<std::string, std::string> body;  // empty values are left out
  std::map<std::string, bool> body_flags;   // false ones are left out
  std::string confirmation;                 // what to print, with {key} for a key of the answer
  std::string remark;                       // a second line like it, which is left out if its key is empty
};

// One item to fetch, and print as labelled lines.
struct Card {
  std::string path;  // below /api/v1, with {} where `subject` goes
  std::string subject;
  std::vector<std::pair<std::string, std::string>> lines;  // a label, and text with {key} or {key.key} in it
};

// The name of the user who runs the command, for the history.
[[nodiscard]] std::string user_name();

// Each of the following returns the exit code.

// Posts the body, or gets the path if there is none. Unless JSON is wanted, `print` prints the answer.
[[nodiscard]] int call_and_print(const Remote& remote, const std::string& path, const std::optional<std::string>& body,
                                 const std::function<void(const nlohmann::ordered_json&)>& print);
[[nodiscard]] int print_list(const Remote& remote, const Listing& listing);
[[nodiscard]] int print_card(const Remote& remote, const Card& card);
// If the controller wants a confirmation phrase, this asks the user for it and sends the command again.
[[nodiscard]] int send_command(const Remote& remote, const ApiCommand& command);

}  // namespace gpumend
