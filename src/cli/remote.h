#pragma once

#include <functional>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

// The operator's commands, each of which is one route of the API, printed.
namespace gpumend {

struct Remote {
  std::string server = "http://127.0.0.1:7740";  // or several, with commas between
  std::string ca_file;
  std::string token_file;  // empty for data/admin.token, where `gpumend serve` with no file puts it
  bool json = false;
};

struct Listing {
  std::string path;  // below /api/v1
  // Keys of an item. A heading is its key in capitals.
  std::vector<std::string> columns;
  std::string cursor;  // the key that the next page starts after; empty if the list is never paged
  std::string when_empty;
  bool as_cards = false;                       // one key a line, for items too wide for a table
  std::map<std::string, std::string> filters;  // empty values are left out
};

struct Order {
  std::string path;  // below /api/v1, with {} where `subject` goes
  std::string subject;
  std::map<std::string, std::variant<std::string, bool>> body;
  std::string confirmation;  // with {key} for a key of the answer
  std::string remark;        // likewise, and left out if the key is empty
};

// One item, as labelled lines.
struct Card {
  std::string path;
  std::string subject;
  std::vector<std::pair<std::string, std::string>> lines;  // a label, and text with {key} or {key.key} in it
};

// Who is typing, for the history.
[[nodiscard]] std::string user_name();

// Each returns the exit code. `ask` posts the body, if there is one, and prints the answer.
[[nodiscard]] int ask(const Remote& remote, const std::string& path, const std::optional<std::string>& body,
                      const std::function<void(const nlohmann::ordered_json&)>& print);
[[nodiscard]] int list(const Remote& remote, const Listing& listing);
[[nodiscard]] int show(const Remote& remote, const Card& card);
// Prints one key of the answer, line by line.
[[nodiscard]] int show_text(const Remote& remote, const std::string& path, const std::string& key);
[[nodiscard]] int upload(const Remote& remote, const std::string& path, const std::string& file,
                         const std::string& confirmation);
[[nodiscard]] int order(const Remote& remote, const Order& order);

}  // namespace gpumend
