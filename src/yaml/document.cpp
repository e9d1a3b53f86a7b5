#include "yaml/document.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>
#include <stdexcept>

namespace gpumend::yaml {

struct Value::Place {
  YAML::Node node;
  std::string file;
  std::string path;  // "policy.limits"
  int line = 1;
};

namespace {

struct Rejection : std::runtime_error {
  using std::runtime_error::runtime_error;
};

Value below(const Value::Place& parent, const YAML::Node& node, std::string path, const YAML::Mark& mark) {
  const int line = mark.is_null() ? parent.line : mark.line + 1;
  return Value(std::make_shared<const Value::Place>(Value::Place{node, parent.file, std::move(path), line}));
}

// Editors that break lines with a lone carriage return would otherwise give one long comment.
std::string with_line_feeds(std::string text) {
  if (!contains(text, "\n")) std::ranges::replace(text, '\r', '\n');
  return text;
}

}  // namespace

void Value::reject(std::string_view why) const {
  const std::string key = place_->path.empty() ? "" : printable(place_->path, 200) + ": ";
  throw Rejection(fmt::format("{}:{}: {}{}", place_->file, place_->line, key, why));
}

std::vector<std::pair<std::string, Value>> Value::entries() const {
  if (place_->node.IsNull()) return {};
  if (!place_->node.IsMap()) reject("expected keys and values, such as 'key: value'");
  std::vector<std::pair<std::string, Value>> out;
  std::set<std::string> seen;
  for (const auto& entry : place_->node) {
    if (!entry.first.IsScalar()) reject("a key must be a plain word");
    const std::string key = entry.first.Scalar();
    Value value =
        below(*place_, entry.second, place_->path.empty() ? key : place_->path + "." + key, entry.first.Mark());
    if (!seen.insert(key).second) value.reject("this key is given twice");
    out.emplace_back(key, std::move(value));
  }
  return out;
}

void Value::allow(std::initializer_list<std::string_view> keys) const {
  for (const auto& [key, value] : entries()) {
    if (std::ranges::find(keys, key) == keys.end()) value.reject("unknown key; " + suggestion(key, keys));
  }
}

std::optional<Value> Value::find(std::string_view key) const {
  for (auto& [name, value] : entries()) {
    if (name == key) return std::move(value);
  }
  return std::nullopt;
}

Value Value::at(std::string_view key) const {
  if (auto value = find(key)) return std::move(*value);
  reject(fmt::format("the key '{}' is missing", key));
}

std::vector<Value> Value::items() const {
  if (!place_->node.IsSequence()) reject("expected a list, such as [a, b]");
  std::vector<Value> out;
  for (const YAML::Node& item : place_->node) {
    out.push_back(below(*place_, item, fmt::format("{}[{}]", place_->path, out.size()), item.Mark()));
  }
  return out;
}

std::string Value::text() const {
  if (place_->node.IsNull()) reject("a value is missing");
  if (place_->node.IsMap()) reject("expected one value; text with braces needs quotes, as in \"{node}\"");
  if (!place_->node.IsScalar()) reject("expected one value, not a list");
  return place_->node.Scalar();
}

std::vector<std::string> Value::texts() const {
  std::vector<std::string> out;
  for (const Value& item : items()) out.push_back(item.text());
  return out;
}

bool Value::boolean() const {
  const std::string word = lower(text());
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  reject(fmt::format("'{}' is neither true nor false", printable(text(), 60)));
}

std::uint64_t Value::number() const {
  if (const auto value = to_unsigned(text())) return *value;
  reject(fmt::format("'{}' is not a whole number of 0 or more", printable(text(), 60)));
}

double Value::positive_real() const {
  const std::string word = text();
  const auto value = leading_number(word);
  if (value > 0 && word.find_first_not_of("0123456789.") == std::string::npos && std::ranges::count(word, '.') < 2) {
    return value.value_or(0);
  }
  reject(fmt::format("'{}' is not a plain number above 0", printable(word, 60)));
}

bool Value::is_mapping() const { return place_->node.IsMap(); }

Duration Value::duration() const { return require(parse_duration(text())); }

Duration Value::positive_duration() const {
  const Duration value = duration();
  if (value == Duration{}) reject("must be longer than 0");
  return value;
}

Result<> attempt(const std::function<void()>& reading) {
  try {
    reading();
    return {};
  } catch (const Rejection& rejection) {
    return fail("{}", rejection.what());
  }
}

Result<> read(const TextFile& file, const std::function<void(const Value&)>& reader) {
  try {
    std::vector<YAML::Node> documents = YAML::LoadAll(with_line_feeds(file.text));
    std::erase_if(documents, [](const YAML::Node& each) { return each.IsNull(); });
    if (documents.size() > 1) {
      return fail("{}:{}: a second YAML document starts here; use one", file.name, documents[1].Mark().line + 1);
    }
    const YAML::Node top = documents.empty() ? YAML::Node() : documents.front();
    return attempt([&] { reader(Value(std::make_shared<const Value::Place>(Value::Place{top, file.name}))); });
  } catch (const YAML::Exception& error) {
    return fail("{}:{}: not valid YAML: {}", file.name, error.mark.line + 1, printable(error.msg));
  }
}

}  // namespace gpumend::yaml
