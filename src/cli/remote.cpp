#include "cli/remote.h"

#include <pwd.h>
#include <unistd.h>

#include <array>

#include "cli/terminal.h"
#include "platform/http_client.h"
#include "platform/secret.h"
#include "wire/codec.h"

namespace gpumend {
namespace {

using wire::Json;

constexpr Duration request_timeout = 30s;
constexpr std::size_t page_size = 1000;

std::string percent_encoded(std::string_view text) {
  std::string out;
  for (const char c : text) {
    const bool plain =
        (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' || c == '_';
    out += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return out;
}

class Connection {
 public:
  static Result<Connection> open(const Remote& remote) {
    auto client = HttpClient::create(remote.server, request_timeout);
    if (!client) return failure(client);
    auto token = read_secret(remote.token_file.empty() ? "data/admin.token" : remote.token_file);
    if (!token)
      return fail("{}. Give the controller's admin.token with --token-file or GPUMEND_TOKEN_FILE",
                  token.error().message);
    return Connection(std::move(*client), std::move(*token));
  }

  Result<Json> call(const std::string& path, const std::optional<std::string>& body = std::nullopt) {
    const auto reply = client_.send("/api/v1/" + path, token_, body);
    if (!reply) return failure(reply);
    if (reply->status == 200) return wire::parse(reply->body);
    if (reply->status == 401)
      return fail("the controller does not know this token; use the admin.token in its data folder");
    return fail("{}", wire::refusal_reason(reply->body).value_or(fmt::format("the server answered {}", reply->status)));
  }

 private:
  Connection(HttpClient client, std::string token) : client_(std::move(client)), token_(std::move(token)) {}

  HttpClient client_;
  std::string token_;
};

std::string cell(const Json& item, const std::string& key) {
  const auto value = item.find(key);
  if (value == item.end() || value->is_null()) return "";
  if (!value->is_string()) return value->dump();
  const auto text = value->get<std::string>();
  return parse_time(text) ? text.substr(0, 19) + "Z" : text;
}

void print_items(const Json& items, const Listing& listing) {
  std::vector<std::vector<std::string>> rows(items.size() + 1);
  for (const std::string& key : listing.columns) {
    if (std::ranges::all_of(items, [&](const Json& item) { return cell(item, key).empty(); })) continue;
    std::string heading = key;
    for (char& c : heading) c = c == '_' ? ' ' : static_cast<char>(std::toupper(c));
    rows.front().push_back(heading);
    for (std::size_t i = 0; i < items.size(); ++i) {
      const std::string text = cell(items[i], key);
      rows[i + 1].push_back(text.empty() ? "-" : text);
    }
  }
  print_table(rows);
}

// Who is typing, for the history.
std::string user_name() {
  if (const char* sudoer = ::secure_getenv("SUDO_USER")) return sudoer;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  ::getpwuid_r(::getuid(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->pw_name : "";
}

}  // namespace

int list(const Remote& remote, const Listing& listing) {
  auto connection = Connection::open(remote);
  if (!connection) return complain(connection.error(), exit_usage);
  Json items = Json::array();
  for (auto filters = listing.filters;;) {
    std::vector<std::string> query;
    for (const auto& [key, value] : filters) {
      if (!value.empty()) query.push_back(key + "=" + percent_encoded(value));
    }
    const auto page = connection->call(listing.path + "?" + join(query, "&"));
    if (!page) return complain(page.error(), exit_refused);
    if (!page->is_array()) return complain({"the answer is not a controller's"}, exit_refused);
    items.insert(items.end(), page->begin(), page->end());
    if (listing.cursor.empty() || page->size() < page_size) break;
    filters["after"] = cell(page->back(), listing.cursor);
  }
  if (remote.json) {
    fmt::print("{}\n", wire::dump(items, 2));
  } else if (items.empty()) {
    fmt::print("{}\n", listing.when_empty);
  } else {
    print_items(items, listing);
  }
  return 0;
}

int order(const Remote& remote, const Order& order) {
  auto connection = Connection::open(remote);
  if (!connection) return complain(connection.error(), exit_usage);
  Json body{{"by", user_name()}};
  for (const auto& [key, value] : order.body)
    body[key] = std::visit([](const auto& each) { return Json(each); }, value);
  const auto answer =
      connection->call(fmt::format(fmt::runtime(order.path), percent_encoded(order.subject)), wire::dump(body));
  if (!answer) return complain(answer.error(), exit_refused);
  if (remote.json) {
    fmt::print("{}\n", wire::dump(*answer, 2));
    return 0;
  }
  std::string text;
  for (std::string_view rest = order.confirmation; !rest.empty();) {
    const bool key = consume(rest, "{");
    const std::string piece(rest.substr(0, rest.find(key ? '}' : '{')));
    text += key ? cell(*answer, piece) : piece;
    rest.remove_prefix(piece.size() + (key ? 1 : 0));
  }
  fmt::print("{}\n", printable(text));
  return 0;
}

}  // namespace gpumend
