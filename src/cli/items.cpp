#include "cli/items.h"

#include "codec/codec.h"
#include "model/topology.h"
#include "terminal/terminal.h"

namespace gpumend {
namespace {

using codec::Json;

constexpr std::size_t items_named = 12;

std::string as_text(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.is_number_float()) return fmt::format("{:.2f}", value.get<double>());
  if (value.is_string()) {
    const auto text = value.get<std::string>();
    return parse_time(text) ? text.substr(0, 19) + "Z" : printable(text, 4000);
  }
  if (!value.is_structured()) return value.dump();
  if (value.contains("passed"))
    return fmt::format("{} {}: {}", value["passed"] == true ? "passed" : "FAILED", cell(value, "name"),
                       cell(value, "reason"));
  if (value.contains("device")) return Port{cell(value, "device"), cell(value, "name"), cell(value, "guid")}.str();
  if (value.contains("adapter")) return cell(value, "host") + ":" + cell(value, "adapter");
  if (value.contains("summary"))
    return fmt::format("{} {}: {}", cell(value, "time"), cell(value, "node"), cell(value, "summary"));
  std::vector<std::string> parts;
  for (const auto& each : value.items()) {
    if (parts.size() == items_named) {
      parts.push_back(fmt::format("and {} more", value.size() - items_named));
      break;
    }
    parts.push_back((value.is_object() ? printable(each.key()) + "=" : "") + as_text(each.value()));
  }
  // Sentences get a line each.
  return join(parts, !parts.empty() && contains(parts.front(), " ") && value.is_array() ? "\n" : ", ");
}

std::string heading(const std::string& key) {
  std::string text = key.substr(key.rfind('.') + 1);
  for (char& c : text) c = c == '_' ? ' ' : static_cast<char>(std::toupper(c));
  return text;
}

}  // namespace

std::string cell(const Json& item, const std::string& key) {
  const Json* value = &item;
  for (const std::string_view part : split(key, '.')) {
    const auto below = value->find(std::string(part));
    if (below == value->end()) return "";
    value = &*below;
  }
  return as_text(*value);
}

std::string fill_in(std::string_view text, const Json& item, bool all_or_nothing) {
  std::string out;
  while (!text.empty()) {
    const bool key = consume(text, "{");
    const std::string piece(text.substr(0, text.find(key ? '}' : '{')));
    const std::string value = key ? cell(item, piece) : piece;
    if (value.empty() && all_or_nothing) return "";
    out += value;
    text.remove_prefix(piece.size() + (key ? 1 : 0));
  }
  return out;
}

void print_rows(const Json& items, const std::vector<std::string>& keys) {
  std::vector<std::vector<std::string>> rows(items.size() + 1);
  for (const std::string& key : keys) {
    if (std::ranges::all_of(items, [&](const Json& item) { return cell(item, key).empty(); })) continue;
    rows.front().push_back(heading(key));
    for (std::size_t i = 0; i < items.size(); ++i) {
      const std::string text = cell(items[i], key);
      rows[i + 1].push_back(text.empty() ? "-" : text);
    }
  }
  print_table(rows);
}

void print_cards(const Json& items, const std::vector<std::string>& keys) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) fmt::print("\n");
    for (const std::string& key : keys) {
      if (const std::string text = cell(items[i], key); !text.empty())
        print_wrapped(fmt::format("{:14}", heading(key)), text);
    }
  }
}

}  // namespace gpumend
