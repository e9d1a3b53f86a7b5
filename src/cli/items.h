#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

// The API's answers, for people.
namespace gpumend {

// The value under "key" or "key.key", as text. Empty if there is none.
[[nodiscard]] std::string cell(const nlohmann::ordered_json& item, const std::string& key);

// Replaces each {key} in `text`. With `all_or_nothing`, an empty value gives an empty text.
[[nodiscard]] std::string fill_in(std::string_view text, const nlohmann::ordered_json& item, bool all_or_nothing);

// Both leave out what is empty.
void print_rows(const nlohmann::ordered_json& items, const std::vector<std::string>& keys);
void print_cards(const nlohmann::ordered_json& items, const std::vector<std::string>& keys);

}  // namespace gpumend
