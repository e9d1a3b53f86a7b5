#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/rule.h"

namespace gpumend {

// Finds hundreds of words in one pass, at about the speed of reading a cached file. It reads the text in groups of four
// bytes that do not overlap. A word can start at any offset, so four overlapping groups of each word are indexed: the
// four that are rarest in `sample`. docs/measurements.md says why Vectorscan is not used.
class KeywordFinder {
 public:
  // No word may be shorter than `shortest_keyword`.
  KeywordFinder(std::vector<std::string> keywords, std::string_view sample);

  // Appends where each occurrence starts, in no order. One that touches an end of the text may be missed.
  void find(std::string_view text, std::vector<std::size_t>& starts) const;

 private:
  struct Entry {
    std::uint32_t group = 0;
    std::uint32_t keyword = 0;
    int offset = 0;  // of the group in the word; -1 if it starts before
  };
  void add(std::uint32_t keyword, int offset);
  void confirm(std::string_view text, std::size_t at, std::vector<std::size_t>& starts) const;

  std::vector<std::string> keywords_;
  std::vector<std::uint8_t> known_;         // by a group's hash
  std::vector<Entry> entries_;              // in the order of their hashes
  std::vector<std::uint32_t> first_entry_;  // by a hash's top bits
};

}  // namespace gpumend
