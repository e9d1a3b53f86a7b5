#include "cli/remote.h"

#include <pwd.h>
#include <unistd.h>

#include <array>

#include "cli/items.h"
#include "cli/terminal.h"
#include "platform/file.h"
#include "platform/http_client.h"
#include "platform/secret.h"
#include "wire/codec.h"

namespace gpumend {
namespace {

using wire::Json;

constexpr Duration request_timeout = 30s;
constexpr std::size_t page_size = 1000;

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
    malformed_ = reply->status == 400;
    if (reply->status == 200) return wire::parse(reply->body);
    if (reply->status == 401)
      return fail("the controller does not know this token; use the admin.token in its data folder");
    return fail("{}", wire::refusal_reason(reply->body).value_or(fmt::format("the server answered {}", reply->status)));
  }

  // Reports the failure of the last call.
  [[nodiscard]] int complain_of(const Error& error) const {
    return complain(error, malformed_ ? exit_usage : exit_refused);
  }

 private:
  Connection(HttpClient client, std::string token) : client_(std::move(client)), token_(std::move(token)) {}

  HttpClient client_;
  std::string token_;
  bool malformed_ = false;
};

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

std::string percent_encoded(std::string_view text) {
  std::string out;
  for (const char c : text) {
    const bool plain =
        (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' || c == '_';
    out += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return out;
}

int ask(const Remote& remote, const std::string& path, const std::optional<std::string>& body,
        const std::function<void(const Json&)>& print) {
  auto connection = Connection::open(remote);
  if (!connection) return complain(connection.error(), exit_usage);
  const auto answer = connection->call(path, body);
  if (!answer) return connection->complain_of(answer.error());
  if (remote.json) {
    fmt::print("{}\n", wire::dump(*answer, 2));
  } else {
    print(*answer);
  }
  return 0;
}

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
    if (!page) return connection->complain_of(page.error());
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
    (listing.as_cards ? print_cards : print_rows)(items, listing.columns);
  }
  return 0;
}

int show(const Remote& remote, const Card& card) {
  return ask(remote, fmt::format(fmt::runtime(card.path), percent_encoded(card.subject)), std::nullopt,
             [&](const Json& answer) {
               for (const auto& [label, text] : card.lines) {
                 if (const auto line = fill_in(text, answer, true); !line.empty())
                   print_wrapped(fmt::format("{:10}", label), line);
               }
             });
}

int upload(const Remote& remote, const std::string& path, const std::string& file, const std::string& confirmation) {
  const auto text = read_file(file);
  if (!text) return complain(text.error(), exit_usage);
  return ask(remote, path, *text,
             [&](const Json& answer) { fmt::print("{}\n", fill_in(confirmation, answer, false)); });
}

int order(const Remote& remote, const Order& order) {
  Json body{{"by", user_name()}};
  for (const auto& [key, value] : order.body)
    body[key] = std::visit([](const auto& each) { return Json(each); }, value);
  return ask(remote, fmt::format(fmt::runtime(order.path), percent_encoded(order.subject)), wire::dump(body),
             [&](const Json& answer) { fmt::print("{}\n", fill_in(order.confirmation, answer, false)); });
}

}  // namespace gpumend
