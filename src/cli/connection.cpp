#include "cli/connection.h"

#include <pwd.h>
#include <unistd.h>

#include <array>

#include "cli/items.h"
#include "cli/terminal.h"
#include "platform/secret.h"
#include "wire/codec.h"

namespace gpumend {
namespace {

constexpr Duration request_timeout = 30s;

}  // namespace

Result<Connection> Connection::open(const Remote& remote) {
  auto client = HttpClient::create(remote.server, request_timeout);
  if (!client) return failure(client);
  auto token = read_secret(remote.token_file.empty() ? "data/admin.token" : remote.token_file);
  if (!token)
    return fail("{}. Give one of the controller's tokens, such as admin.token, with --token-file or GPUMEND_TOKEN_FILE",
                token.error().message);
  return Connection(std::move(*client), std::move(*token));
}

Result<wire::Json> Connection::call(const std::string& path, const std::optional<std::string>& body) {
  const auto reply = client_.send("/api/v1/" + path, token_, body);
  if (!reply) return failure(reply);
  malformed_ = reply->status == 400;
  if (reply->status == 200) return wire::parse(reply->body);
  if (reply->status == 401)
    return fail("the controller does not know this token; use the admin.token in its data folder");
  return fail("{}", wire::refusal_reason(reply->body).value_or(fmt::format("the server answered {}", reply->status)));
}

Result<wire::Json> Connection::call_all(const Listing& listing) {
  constexpr std::size_t page_size = 1000;
  wire::Json items = wire::Json::array();
  for (auto filters = listing.filters;;) {
    std::vector<std::string> query;
    for (const auto& [key, value] : filters) {
      if (!value.empty()) query.push_back(key + "=" + percent_encoded(value));
    }
    auto page = call(listing.path + "?" + join(query, "&"));
    if (!page) return page;
    if (!page->is_array()) return fail("the answer is not a controller's");
    items.insert(items.end(), page->begin(), page->end());
    if (listing.cursor.empty() || page->size() < page_size) break;
    filters["after"] = cell(page->back(), listing.cursor);
  }
  return items;
}

int Connection::complain_of(const Error& error) const {
  return complain(error, malformed_ ? exit_usage : exit_refused);
}

std::string user_name() {
  if (const char* sudoer = ::secure_getenv("SUDO_USER")) return sudoer;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  ::getpwuid_r(::getuid(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->pw_name : "";
}

}  // namespace gpumend
