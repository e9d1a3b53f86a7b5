#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/named.h"
#include "base/result.h"

// The rules by which the catalog tells a line's signature from its text.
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

// The part that a line plays in the failure of a job.
enum class JobRole : std::uint8_t {
  cause,    // names what went wrong
  crash,    // a process died: the cause, unless it had been waiting for another
  peer,     // the other end of a connection is gone
  waiting,  // a rank gave up on the others
  ending,   // the launcher or the scheduler says that the job is over
};
constexpr auto names_of(JobRole) { return words("cause", "crash", "peer", "waiting", "ending"); }

// The views point into the catalog and into the matched text.
struct Match {
  std::string_view signature;
  std::string_view link;
  std::string_view pci;
  std::string_view process;
  std::string_view device;
  std::string_view host;  // that the message blames
  std::string_view peer;
  std::string_view rank;
  std::string_view detail;
  std::string_view sxid;
  std::string_view count;
  std::string_view source;
  JobRole role = JobRole::cause;
  bool announces = false;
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
  // The signature for a value that is known without any text, such as from NVML. `field` names a group of `fields`.
  // Rules that need the text or another field do not fit.
  [[nodiscard]] std::string_view decode(const std::string& field, std::uint64_t value) const;
};

constexpr std::size_t shortest_keyword = 5;

// Rules for whole messages. The first that fits decides.
struct MessageRules {
  // Hashes of a key's first and last four bytes. They rule out most keys faster than searching for each key does.
  using Mark = std::pair<std::uint16_t, std::uint16_t>;
  [[nodiscard]] static Mark mark_of(std::string_view key);

  struct Entry {
    // The message must contain one of these. In a long log, lines that contain no key are skipped.
    std::vector<std::string> keys;
    std::vector<Mark> marks;  // one for each key
    std::optional<Pattern> pattern;
    std::string signature;  // empty for a line that only shows whose output this is
    std::string source;     // the kind of evidence that such a line proves it to be
    JobRole role = JobRole::cause;
    // The line announces an event that a later line with the same signature may describe. The two count as one.
    bool announces = false;
  };
  std::vector<Entry> entries;

  [[nodiscard]] std::optional<Match> match(std::string_view message) const;
};

}  // namespace gpumend
