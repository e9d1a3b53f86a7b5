#include "platform/http_client.h"

#include <algorithm>

#include "base/text.h"

namespace gpumend {
namespace {

std::optional<ServerAddress> parse_address(std::string_view text) {
  ServerAddress address{.url = std::string(text), .tls = consume(text, "https://")};
  if (!address.tls && !consume(text, "http://")) return std::nullopt;
  if (std::ranges::any_of(text, [](char c) { return c <= ' ' || c > '~' || c == '@' || c == '?' || c == '#'; }))
    return std::nullopt;
  address.authority = text.substr(0, text.find('/'));
  address.prefix = text.substr(address.authority.size());
  std::string_view rest = address.authority;
  const bool bracketed = consume(rest, "[");
  address.host = rest.substr(0, rest.find(bracketed ? ']' : ':'));
  rest.remove_prefix(address.host.size());
  if (address.host.empty() || (bracketed && !consume(rest, "]"))) return std::nullopt;
  address.port = address.tls ? "443" : "80";
  if (rest.empty()) return address;
  if (!consume(rest, ":") || !to_number<std::uint16_t>(rest)) return std::nullopt;
  address.port = rest;
  return address;
}

}  // namespace

Result<ServerAddress> ServerAddress::parse(std::string_view url) {
  while (url.ends_with('/')) url.remove_suffix(1);
  auto address = parse_address(url);
  if (!address) return fail("'{}' is not a server's address; write it as http://127.0.0.1:7740", printable(url, 100));
  return std::move(*address);
}

Result<std::pair<std::string, std::string>> split_url(std::string_view url) {
  const std::string_view origin = url.substr(0, url.find_first_of("/?", std::min(url.find("://"), url.size()) + 3));
  const std::string_view rest = url.substr(origin.size());
  if (!parse_address(origin) || !is_one_line(rest) || contains(rest, " "))
    return fail("expected a URL such as https://host/path, with no user name or space in it");
  return std::pair(std::string(origin), fmt::format("{}{}", rest.starts_with('/') ? "" : "/", rest));
}

Result<> HttpRequest::check(const ServerAddress& server) const {
  const auto has_line_break = [](const auto& header) { return !is_one_line(header.first + header.second); };
  if (!is_one_line(path) || contains(path, " ") || std::ranges::any_of(headers, has_line_break))
    return fail("a path or a header for {} has a character that cannot be sent", server.url);
  return {};
}

std::optional<Duration> HttpReply::retry_after() const {
  const auto header = headers.find("retry-after");
  const auto seconds = header == headers.end() ? std::nullopt : to_number<std::uint16_t>(header->second);
  return seconds ? std::optional<Duration>(std::chrono::seconds(*seconds)) : std::nullopt;
}

}  // namespace gpumend
