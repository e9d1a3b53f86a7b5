#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

// Prints the API's answers for people to read.
namespace gpumend {

// The value under "key" or "key.key", as text. Empty if there is none.
[[nodiscard]] std::string cell(const nlohmann::ordered_json& item, const std::string& key);

// Replaces each {key} in `text`. With `all_or_nothing`, an empty value gives an empty text.
[[nodiscard]] std::string fill_in(std::string_view text, const nlohmann::ordered_json& item, bool all_or_nothing);

// Both leave out a key whose value is empty: the first if it is so in every row, the second for each item.
void print_rows(const nlohmann::ordered_json& items, const std::vector<std::string>& keys);
void print_cards(const nlohmann::ordered_json& items, const std::vector<std::string>& keys);

}  // namespace gpumend
