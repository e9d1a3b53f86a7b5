#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/result.h"

// The catalog's means of telling from a line's text which signature it is.
namespace gpumend {

// An RE2 expression, matched against bytes in time linear in the text.
class Pattern {
 public:
  [[nodiscard]] static Result<Pattern> compile(const std::string& expression);

  [[nodiscard]] const std::string& expression() const;
  [[nodiscard]] bool found_in(std::string_view text) const;
  [[nodiscard]] std::optional<std::size_t> group(const std::string& name) const;
  // Every group of the first match, by number. Empty if there is no match.
  [[nodiscard]] std::vector<std::string_view> capture(std::string_view text) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

// The views point into the catalog and into the matched text.
struct Match {
  std::string_view signature;
  std::string_view link;
  std::string_view pci;
  std::string_view process;
};

// A test of one number in a line, after `(number >> shift) & mask`.
struct Condition {
  std::size_t group = 0;
  unsigned shift = 0;
  std::uint64_t mask = ~0ULL;
  std::vector<std::uint64_t> one_of;  // empty for any value
  std::uint64_t some_bits = 0;        // one of these must be set, unless 0
  std::uint64_t only_bits = ~0ULL;
};

struct Rule {
  std::string when;  // in words, for `gpumend explain`
  std::optional<Pattern> pattern;
  std::vector<Condition> conditions;
  std::string signature;
};

// Reads the text after a code. The first rule that fits decides.
struct Decoder {
  std::optional<Pattern> fields;
  std::vector<Rule> rules;
  std::string otherwise;

  [[nodiscard]] Match decode(std::string_view body) const;
};

// Patterns for whole messages, which are all tried in one pass.
class MessageRules {
 public:
  struct Entry {
    Pattern pattern;
    std::string signature;
  };
  [[nodiscard]] static Result<MessageRules> compile(std::vector<Entry> entries);

  [[nodiscard]] std::optional<Match> match(std::string_view message) const;

 private:
  std::vector<Entry> entries_;
  std::optional<Pattern> any_;
};

}  // namespace gpumend
