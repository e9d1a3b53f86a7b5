#include "detect/evidence/keyword_finder.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

namespace gpumend {
namespace {

constexpr int group_bytes = 4;
constexpr unsigned hash_bits = 19;
constexpr unsigned bucket_shift = 5;

std::uint32_t group_at(const char* bytes) {
  std::uint32_t group = 0;
  std::memcpy(&group, bytes, sizeof group);
  return group;
}

std::uint32_t hash(std::uint32_t group) { return (group * 0x9e3779b1U) >> (32 - hash_bits); }

}  // namespace

KeywordFinder::KeywordFinder(std::vector<std::string> keywords, std::string_view sample)
    : keywords_(std::move(keywords)), known_(1U << hash_bits), first_entry_((1U << (hash_bits - bucket_shift)) + 1) {
  std::vector<std::uint16_t> seen(known_.size());
  for (std::size_t at = 0; at + group_bytes <= std::min<std::size_t>(sample.size(), 65535); ++at)
    ++seen[hash(group_at(&sample[at]))];

  for (std::uint32_t keyword = 0; keyword < keywords_.size(); ++keyword) {
    const std::string& word = keywords_[keyword];
    // A word of five or six bytes has too few groups of its own, so some groups include a neighbouring byte.
    int best = word.size() == shortest_keyword ? -1 : 0;
    unsigned fewest = std::numeric_limits<unsigned>::max();
    for (std::size_t first = 0; first + group_bytes + group_bytes - 1 <= word.size(); ++first) {
      unsigned count = 0;
      for (std::size_t i = 0; i < group_bytes; ++i) count += seen[hash(group_at(&word[first + i]))];
      if (count < std::exchange(fewest, std::min(fewest, count))) best = static_cast<int>(first);
    }
    for (int i = 0; i < group_bytes; ++i) add(keyword, best + i);
  }
  std::ranges::sort(entries_, {}, [](const Entry& each) { return hash(each.group); });
  for (const Entry& each : entries_) {
    known_[hash(each.group)] = 1;
    ++first_entry_[(hash(each.group) >> bucket_shift) + 1];
  }
  for (std::size_t i = 1; i < first_entry_.size(); ++i) first_entry_[i] += first_entry_[i - 1];
}

void KeywordFinder::add(std::uint32_t keyword, int offset) {
  const std::string& word = keywords_[keyword];
  const bool inside = offset >= 0 && offset + group_bytes <= std::ssize(word);
  for (int beside = 0; beside < (inside ? 1 : 256); ++beside) {
    const std::string padded = static_cast<char>(beside) + word + static_cast<char>(beside);
    entries_.push_back(
        {group_at(padded.substr(offset < 0 ? 0 : static_cast<std::size_t>(offset) + 1, group_bytes).c_str()), keyword,
         offset});
  }
}

void KeywordFinder::find(std::string_view text, std::vector<std::size_t>& starts) const {
  constexpr std::size_t block = 64 * std::size_t{group_bytes};
  const std::uint8_t* const known = known_.data();
  const char* const bytes = std::to_address(text.begin());
  std::size_t start = 0;
  for (; text.size() - start >= block; start += block) {
    // This loop has no branch and no store, both of which would cost more than the search.
    std::uint64_t suspects = 0;
#pragma GCC unroll 64
    for (std::size_t at = block; at > 0; at -= group_bytes)
      suspects = (suspects * 2) + known[hash(group_at(bytes + start + at - group_bytes))];
    for (; suspects != 0; suspects &= suspects - 1)
      confirm(text, start + (group_bytes * static_cast<std::size_t>(std::countr_zero(suspects))), starts);
  }
  for (; start + group_bytes <= text.size(); start += group_bytes) confirm(text, start, starts);
}

void KeywordFinder::confirm(std::string_view text, std::size_t at, std::vector<std::size_t>& starts) const {
  const std::uint32_t group = group_at(&text[at]);
  const std::uint32_t bucket = hash(group) >> bucket_shift;
  for (std::uint32_t i = first_entry_[bucket]; i < first_entry_[bucket + 1]; ++i) {
    const Entry& entry = entries_[i];
    const auto start = static_cast<std::ptrdiff_t>(at) - entry.offset;
    if (entry.group == group && start >= 0 &&
        text.substr(static_cast<std::size_t>(start)).starts_with(keywords_[entry.keyword])) {
      starts.push_back(static_cast<std::size_t>(start));
    }
  }
}

}  // namespace gpumend
