#include "codec/yaml/document.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>
#include <stdexcept>

#include "base/encoding.h"
#include "codec/yaml/precompiled.h"

namespace gpumend::yaml {

struct Value::Place {
  const Node* node = nullptr;
  int line = 1;
  std::shared_ptr<const Place> parent;   // none at the top
  const Node* key = nullptr;             // none for an item of a list
  std::unique_ptr<const Node> document;  // the top owns it
  std::string file;

  // "policy.limits"
  [[nodiscard]] std::string path() const {
    if (!parent) return "";
    const std::string outer = parent->path();
    if (key == nullptr) return fmt::format("{}[{}]", outer, node - parent->node->children.data());
    return outer.empty() ? key->text : outer + "." + key->text;
  }
};

namespace {

using Kind = Node::Kind;

struct Rejection : std::runtime_error {
  using std::runtime_error::runtime_error;
};

Value below(const std::shared_ptr<const Value::Place>& parent, const Node& node, const Node* key = nullptr) {
  return Value(
      std::make_shared<const Value::Place>(Value::Place{&node, (key != nullptr ? *key : node).line, parent, key}));
}

// A number of 0 or more, followed by `unit`.
std::optional<double> amount(const std::string& text, std::string_view unit) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || trim(end) != unit || !std::isfinite(number) || number < 0) return std::nullopt;
  return number;
}

}  // namespace

void Value::reject(std::string_view why) const {
  const Place* top = place_.get();
  while (top->parent) top = top->parent.get();
  const std::string key = place_->parent ? printable(place_->path(), 200) + ": " : "";
  throw Rejection(fmt::format("{}:{}: {}{}", top->file, place_->line, key, why));
}

std::vector<std::pair<std::string, Value>> Value::entries() const {
  if (place_->node->kind == Kind::null) return {};
  if (!is_mapping()) reject("expected keys and values, such as 'key: value'");
  std::vector<std::pair<std::string, Value>> out;
  std::set<std::string_view> seen;
  const std::vector<Node>& children = place_->node->children;
  for (std::size_t i = 0; i < children.size(); i += 2) {
    if (children[i].kind != Kind::scalar) reject("a key must be a plain word");
    Value value = below(place_, children[i + 1], &children[i]);
    if (!seen.insert(children[i].text).second) value.reject("this key is given twice");
    out.emplace_back(children[i].text, std::move(value));
  }
  return out;
}

void Value::allow(std::span<const std::string_view> keys) const {
  for (const auto& [key, value] : entries()) {
    if (std::ranges::find(keys, key) == keys.end()) value.reject("unknown key; " + suggestion(key, keys));
  }
}

std::optional<Value> Value::find(std::string_view key) const {
  if (!is_mapping() && place_->node->kind != Kind::null) reject("expected keys and values, such as 'key: value'");
  std::optional<Value> found;
  const std::vector<Node>& children = place_->node->children;
  for (std::size_t i = 0; is_mapping() && i < children.size(); i += 2) {
    if (children[i].text != key) continue;
    if (found) below(place_, children[i + 1], &children[i]).reject("this key is given twice");
    found = below(place_, children[i + 1], &children[i]);
  }
  return found;
}

Value Value::at(std::string_view key) const {
  if (auto value = find(key)) return std::move(*value);
  reject(fmt::format("the key '{}' is missing", key));
}

std::vector<Value> Value::items() const {
  if (place_->node->kind != Kind::list) reject("expected a list, such as [a, b]");
  std::vector<Value> out;
  out.reserve(place_->node->children.size());
  for (const Node& item : place_->node->children) out.push_back(below(place_, item));
  return out;
}

std::string Value::text() const {
  if (place_->node->kind == Kind::null) reject("a value is missing");
  if (is_mapping()) reject("expected one value; text with braces needs quotes, as in \"{node}\"");
  if (place_->node->kind != Kind::scalar) reject("expected one value, not a list");
  return place_->node->text;
}

std::vector<std::string> Value::texts() const {
  std::vector<std::string> out;
  for (const Value& item : items()) out.push_back(item.text());
  return out;
}

std::vector<std::string> Value::command() const {
  if (items().empty()) reject("the list must start with a program");
  return texts();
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

std::uint64_t Value::at_least(std::uint64_t least) const {
  if (number() < least) reject(fmt::format("must be at least {}", least));
  return number();
}

double Value::real() const {
  if (const auto value = amount(text(), "")) return *value;
  reject(fmt::format("'{}' is not a number of 0 or more", printable(text(), 60)));
}

double Value::percent(std::string_view expected) const {
  const auto share = amount(text(), "%");
  if (!share || *share > 100) reject(fmt::format("'{}' is {}", printable(text(), 60), expected));
  return *share;
}

bool Value::is_mapping() const { return place_->node->kind == Kind::map; }

bool Value::is_list() const { return place_->node->kind == Kind::list; }

bool Value::is_null() const { return place_->node->kind == Kind::null; }

bool Value::is_quoted() const { return place_->node->quoted; }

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

Result<> read(const TextFile& file, const std::function<void(const Value&)>& reader, OnlyComments only_comments) {
  auto precompiled_top = read_precompiled(file.text);
  auto parsed = precompiled_top ? Result<Node>(std::move(*precompiled_top)) : parse(file);
  if (!parsed) return failure(parsed);
  if (parsed->kind == Kind::null && !file.name.empty()) {
    const bool blank = trim(plain_text(decode_log(file.text))).empty();
    if (blank || only_comments == OnlyComments::refuse) {
      return fail("{}: it {}. If the defaults are meant, write {{}} in it", file.name,
                  blank ? "is empty" : "has no settings");
    }
  }
  auto document = std::make_unique<const Node>(std::move(*parsed));
  const Node* top = document.get();
  const Value value(std::make_shared<const Value::Place>(
      Value::Place{.node = top, .document = std::move(document), .file = file.name}));
  return attempt([&] { reader(value); });
}

}  // namespace gpumend::yaml
