#include "wire/codec.h"

namespace gpumend::wire {
namespace {

std::string spelled(const detail::Path& path) {
  if (path.above == nullptr) return "";
  const std::string above = spelled(*path.above);
  if (path.key.empty()) return fmt::format("{}[{}]", above, path.index);
  return fmt::format("{}{}{}", above, above.empty() ? "" : ".", path.key);
}

}  // namespace

detail::Mismatch::Mismatch(const Path& path, std::string_view why)
    : std::runtime_error(path.above == nullptr ? std::string(why) : fmt::format("{}: {}", spelled(path), why)) {}

// Checked on the bytes, before anything is built: keeping keys in order makes a wide object slow to build.
Result<> within_limits(std::string_view text, std::size_t most_keys) {
  std::vector<std::size_t> keys;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (in_string) {
      at += c == '\\' ? 1 : 0;
      in_string = c != '"';
    } else if (c == '"') {
      in_string = true;
    } else if (c == '{' || c == '[') {
      keys.push_back(0);
      if (keys.size() > max_depth) return fail("the JSON is nested deeper than {}", max_depth);
    } else if ((c == '}' || c == ']') && !keys.empty()) {
      keys.pop_back();
    } else if (c == ':' && !keys.empty() && ++keys.back() > most_keys) {
      return fail("a JSON object has more than {} keys", most_keys);
    }
  }
  return {};
}

Result<Json> parse(std::string_view text) {
  if (const auto limits = within_limits(text, max_keys); !limits) return failure(limits);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    return fail("not valid JSON: {}", printable(what.substr(what.find("] ") + 2), 200));
  }
}

std::optional<std::string> refusal_reason(std::string_view body) {
  const auto json = parse(body);
  if (!json || !json->contains("error") || !json->at("error").is_string()) return std::nullopt;
  return printable(json->at("error").get<std::string>());
}

std::string dump(const Json& json, int indent) { return json.dump(indent, ' ', false, Json::error_handler_t::replace); }

}  // namespace gpumend::wire
