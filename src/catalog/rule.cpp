#include "catalog/rule.h"

#include <re2/re2.h>

#include <algorithm>
#include <bitset>
#include <cstring>

#include "base/text.h"

namespace gpumend {

struct Pattern::Compiled : RE2 {
  using RE2::RE2;
};

namespace {

std::string_view named(const Pattern& pattern, const std::vector<std::string_view>& groups, const std::string& name) {
  const auto index = pattern.group(name);
  return index && !groups.empty() ? groups.at(*index) : std::string_view();
}

constexpr unsigned mark_bits = 12;

std::uint16_t hash_at(std::string_view text, std::size_t at) {
  std::uint32_t group = 0;
  std::memcpy(&group, &text[at], sizeof group);
  return static_cast<std::uint16_t>((group * 0x9e3779b1U) >> (32 - mark_bits));
}

bool holds(const Condition& condition, std::uint64_t number) {
  const std::uint64_t value = (number >> condition.shift) & condition.mask;
  return (condition.one_of.empty() || std::ranges::count(condition.one_of, value) > 0) &&
         (condition.some_bits == 0 || (value & condition.some_bits) != 0) && (value & ~condition.only_bits) == 0;
}

bool holds(const Condition& condition, const std::vector<std::string_view>& groups) {
  const auto number = groups.empty() ? std::nullopt : to_unsigned(groups.at(condition.group));
  return number && holds(condition, *number);
}

}  // namespace

Result<Pattern> Pattern::compile(const std::string& expression) {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  Pattern pattern;
  pattern.compiled_ = std::make_shared<const Compiled>(expression, options);
  if (!pattern.compiled_->ok()) return fail("not a valid pattern: {}", pattern.compiled_->error());
  return pattern;
}

const std::string& Pattern::expression() const { return compiled_->pattern(); }

bool Pattern::found_in(std::string_view text) const { return RE2::PartialMatch(text, *compiled_); }

std::optional<std::size_t> Pattern::group(const std::string& name) const {
  const auto& names = compiled_->NamedCapturingGroups();
  const auto found = names.find(name);
  if (found == names.end()) return std::nullopt;
  return static_cast<std::size_t>(found->second);
}

std::vector<std::string_view> Pattern::capture(std::string_view text) const {
  const int count = compiled_->NumberOfCapturingGroups() + 1;
  std::vector<re2::StringPiece> pieces(static_cast<std::size_t>(count));
  if (!compiled_->Match(text, 0, text.size(), RE2::UNANCHORED, pieces.data(), count)) return {};
  std::vector<std::string_view> groups;
  groups.reserve(pieces.size());
  for (const re2::StringPiece& piece : pieces) groups.emplace_back(piece.data(), piece.size());
  return groups;
}

Match Decoder::decode(std::string_view body) const {
  Match match{.signature = otherwise};
  std::vector<std::string_view> groups;
  if (fields) {
    groups = fields->capture(body);
    match.link = named(*fields, groups, "link");
  }
  const auto fits = std::ranges::find_if(rules, [&](const Rule& rule) {
    return std::ranges::all_of(rule.conditions, [&](const Condition& each) { return holds(each, groups); }) &&
           (!rule.pattern || rule.pattern->found_in(body));
  });
  if (fits != rules.end()) match.signature = fits->signature;
  return match;
}

std::string_view Decoder::decode(const std::string& field, std::uint64_t value) const {
  const auto group = fields ? fields->group(field) : std::nullopt;
  const auto is_met = [&](const Condition& each) { return each.group == group && holds(each, value); };
  const auto fits = std::ranges::find_if(
      rules, [&](const Rule& rule) { return !rule.pattern && std::ranges::all_of(rule.conditions, is_met); });
  return fits == rules.end() ? otherwise : fits->signature;
}

MessageRules::Mark MessageRules::mark_of(std::string_view key) {
  return {hash_at(key, 0), hash_at(key, key.size() - 4)};
}

std::optional<Match> MessageRules::match(std::string_view message) const {
  std::bitset<1U << mark_bits> present;
  for (std::size_t at = 0; at + 4 <= message.size(); ++at) present[hash_at(message, at)] = true;
  for (const Entry& entry : entries) {
    bool keyed = false;
    for (std::size_t i = 0; i < entry.keys.size() && !keyed; ++i) {
      keyed = present[entry.marks[i].first] && present[entry.marks[i].second] && contains(message, entry.keys[i]);
    }
    if (!keyed) continue;
    Match match{.signature = entry.signature, .source = entry.source, .role = entry.role, .announces = entry.announces};
    const auto& pattern = entry.pattern;
    if (!pattern) return match;
    const auto groups = pattern->capture(message);
    if (groups.empty()) continue;
    for (const auto& [name, field] : {std::pair{"pci", &Match::pci},
                                      {"process", &Match::process},
                                      {"device", &Match::device},
                                      {"host", &Match::host},
                                      {"peer", &Match::peer},
                                      {"rank", &Match::rank},
                                      {"detail", &Match::detail},
                                      {"sxid", &Match::sxid},
                                      {"count", &Match::count}}) {
      match.*field = named(*pattern, groups, name);
    }
    return match;
  }
  return std::nullopt;
}

}  // namespace gpumend
