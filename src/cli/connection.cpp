#include "cli/connection.h"

#include "cli/items.h"
#include "codec/api_error.h"
#include "codec/codec.h"
#include "platform/curl/curl_client.h"
#include "platform/secret.h"
#include "terminal/terminal.h"

namespace gpumend {
namespace {

constexpr Duration request_timeout = 30s;
// This is longer than a standby takes to become the leader.
constexpr Duration to_find_a_leader = 15s;

}  // namespace

Result<Connection> Connection::open(const Remote& remote) {
  auto client = Controllers::create(make_curl_client, {remote.server}, remote.ca_file, request_timeout);
  if (!client) return failure(client);
  auto token = read_secret(remote.token_file.empty() ? "data/admin.token" : remote.token_file);
  if (!token)
    return fail("{}. Give one of the controller's tokens, such as admin.token, with --token-file or GPUMEND_TOKEN_FILE",
                token.error().message);
  return Connection(std::move(*client), std::move(*token));
}

Result<codec::Json> Connection::call(const std::string& path, const std::optional<std::string>& body) {
  confirmation_wanted_.clear();
  const auto reply = client_.insist("/api/v1/" + path, token_, body, to_find_a_leader);
  if (!reply) return failure(reply);
  malformed_ = reply->status == 400;
  if (reply->status == 200) return codec::parse(reply->body);
  confirmation_wanted_ = cell(codec::parse(reply->body).value_or(codec::Json()), "confirm");
  const auto reason = codec::refusal_reason(reply->body).value_or(fmt::format("the server answered {}", reply->status));
  if (codec::refusal_code(reply->body) == ErrorCode::unknown_token)
    return fail("the controller does not know this token; use the admin.token in its data folder, or ask for one");
  return fail("{}", reason);
}

Result<codec::Json> Connection::call_all(const Listing& listing) {
  constexpr std::size_t page_size = 1000;
  codec::Json items = codec::Json::array();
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

}  // namespace gpumend
