#include "codec/codec.h"

namespace gpumend::codec {
namespace {

std::string spelled(const detail::Path& path) {
  if (path.above == nullptr) return "";
  const std::string above = spelled(*path.above);
  if (path.key.empty()) return fmt::format("{}[{}]", above, path.index);
  return fmt::format("{}{}{}", above, above.empty() ? "" : ".", path.key);
}

// Builds a document from the parser's events.
class Assembler final : public Json::json_sax_t {
 public:
  bool null() override { return put(nullptr); }
  bool boolean(bool value) override { return put(value); }
  bool number_integer(std::int64_t value) override { return put(value); }
  bool number_unsigned(std::uint64_t value) override { return put(value); }
  bool number_float(double value, const std::string&) override { return put(value); }
  bool string(std::string& value) override { return put(value); }
  bool binary(Json::binary_t&) override { return false; }
  bool start_object(std::size_t) override { return open(Json()); }
  bool start_array(std::size_t) override { return open(Json::array()); }
  bool end_object() override { return close(open_.back().object.finish()); }
  bool end_array() override { return close(std::move(open_.back().array)); }
  bool key(std::string& name) override {
    open_.back().key = name;
    return true;
  }
  bool parse_error(std::size_t, const std::string&, const Json::exception& error) override {
    const std::string_view what = error.what();
    result = fail("not valid JSON: {}", printable(what.substr(what.find("] ") + 2), 200));
    return false;
  }

  Result<Json> result;

 private:
  struct Level {
    Json array;  // null for an object
    ObjectBuilder object;
    std::string key;
  };

  bool open(Json array) {
    open_.emplace_back().array = std::move(array);
    return true;
  }
  bool close(Json whole) {
    open_.pop_back();
    return put(std::move(whole));
  }
  bool put(Json value) {
    if (open_.empty()) {
      *result = std::move(value);
    } else if (Level& level = open_.back(); level.array.is_null()) {
      level.object.add(std::move(level.key), std::move(value));
    } else {
      level.array.push_back(std::move(value));
    }
    return true;
  }

  std::vector<Level> open_;
};

}  // namespace

void ObjectBuilder::add(std::string key, Json value) {
  if (members_.empty()) members_.reserve(12);
  members_.emplace_back(std::move(key), std::move(value));
}

Json ObjectBuilder::finish() {
  Json object = Json::object();
  auto& members = object.get_ref<Json::object_t&>();
  members.reserve(members_.size());
  for (auto& [key, value] : members_) members[key] = std::move(value);
  return object;
}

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
  Assembler assembler;
  Json::sax_parse(text, &assembler);
  return std::move(assembler.result);
}

std::string dump(const Json& json, int indent) { return json.dump(indent, ' ', false, Json::error_handler_t::replace); }

}  // namespace gpumend::codec
