#include "detect/evidence/tools/tool.h"

#include <algorithm>

namespace gpumend {
namespace {

bool parts_words(char c) { return c == '.' || c == '_' || c == ' ' || c == '-'; }

// Converts to lower case, and replaces any separator between words with a dot.
std::string plainly_spelled(std::string_view text) {
  std::string plain = lower(text);
  std::ranges::replace_if(plain, parts_words, '.');
  return plain;
}

char upper_case(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; }

}  // namespace

bool ToolKind::has_keyword_in(std::string_view line) const {
  if (std::ranges::any_of(keywords, [&](std::string_view word) { return contains(line, word); })) return true;
  // Most log lines have a colon, and no table's heading has one.
  if (!in_any_spelling || contains(line, ":")) return false;
  const std::string plain = plainly_spelled(line);
  return std::ranges::any_of(keywords, [&](std::string_view word) { return contains(plain, plainly_spelled(word)); });
}

std::vector<std::string> ToolKind::spellings() const {
  std::vector<std::string> all(keywords.begin(), keywords.end());
  for (const std::string_view word : in_any_spelling ? keywords : std::vector<std::string_view>()) {
    std::string capitals(word);
    std::string titled(word);
    for (std::size_t i = 0; i < word.size(); ++i) {
      capitals[i] = upper_case(word[i]);
      if (i == 0 || parts_words(word[i - 1])) titled[i] = capitals[i];
    }
    all.insert(all.end(), {capitals, titled});
  }
  return all;
}

std::optional<double> pcie_generation_of(std::optional<double> gigatransfers) {
  constexpr std::array speeds{2.5, 5.0, 8.0, 16.0, 32.0, 64.0};
  const auto* found = std::ranges::find(speeds, gigatransfers.value_or(0));
  return found == speeds.end() ? std::nullopt : std::optional(static_cast<double>(found - speeds.begin() + 1));
}

Field split_field(std::string_view text, std::string_view separator) {
  const auto at = text.substr(0, 100).find(separator);
  if (at == std::string_view::npos) return {};
  return {squeezed(text.substr(0, at)), trim(text.substr(at + separator.size()))};
}

std::optional<Measure> look_up(const FieldTable& table, std::string_view key) {
  const auto found = std::ranges::find(table, key, &FieldTable::value_type::first);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace gpumend
