#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/text.h"
#include "catalog/profile.h"
#include "catalog/rule.h"
#include "catalog/thresholds.h"
#include "model/diagnosis.h"

namespace gpumend {

// How far away the cause of a signal may be.
enum class Reach : std::uint8_t {
  device,  // only on the part that logged it
  links,   // also on any other part of the node that failed at about that time
  node,    // also on any other part of the node, at any time
};
constexpr auto names_of(Reach) { return words("device", "links", "node"); }

// Turns a signature into a more serious one, after `count` occurrences or when one of `with` occurs close to it.
struct Escalation {
  std::optional<std::uint64_t> count;
  std::optional<Duration> within;  // a longer gap between two occurrences starts the count again
  std::vector<std::string> with;
  std::string to;
};

struct Signature {
  std::string name;
  std::string title;  // completes "GPU 0000:5d:00.0 ..."
  std::string explanation;
  std::string on_site;  // what a technician does on arrival
  std::string rma;      // the vendor's criterion for replacing the part
  std::string step;     // what to do next by hand, where the first rung does not say enough
  ComponentKind component = ComponentKind::gpu;
  std::string part;  // the component's name, where there is only one such
  Verdict verdict = Verdict::inconclusive;
  std::vector<Action> ladder;
  bool job_lost = false;
  bool corrupts = false;  // may have changed a job's numbers
  bool slows = false;
  bool outage = false;  // a network link is down until the next signature of its `state`
  // It is already over when it is found, so no check or test can show that its cause is gone.
  bool happened = false;
  bool remote = false;   // its ticket is for an administrator, and needs no visit to the machine
  std::string at_boot;   // the signature that replaces it while the node starts up
  bool symptom = false;  // usually follows another signal, which is then the cause
  Reach reach = Reach::device;
  // Signatures with the same word here are states of one thing, so only a part's latest one counts.
  std::string state;
  std::optional<Escalation> escalation;
};

// Whether an occurrence at `now` comes too late to count towards the escalation of `known`.
[[nodiscard]] bool lapsed(const Signature& signature, const Signal& known, const Stamp& now);

// Who wrote a message.
enum class LogOrigin : std::uint8_t { kernel, program, job, dcgm };
constexpr auto names_of(LogOrigin) { return words("messages", "program_messages", "job_messages", "dcgm_messages"); }

enum class CodeFamily : std::uint8_t { xid, sxid };

struct Code {
  std::string meaning;  // empty for a code that the catalog lacks
  std::shared_ptr<const Decoder> decoder;
};

// What gpumend knows about faults. Immutable once made, and safe to share between threads.
class Catalog {
 public:
  // Loads the files in catalog/, which are compiled into the program.
  [[nodiscard]] static Result<Catalog> built_in();
  [[nodiscard]] static Result<Catalog> parse(std::span<const TextFile> files);

  [[nodiscard]] const Signature* find(std::string_view name) const;
  // As `find`, with an error that suggests the nearest name.
  [[nodiscard]] Result<const Signature*> require(std::string_view name) const;
  [[nodiscard]] const std::map<std::string, Signature, std::less<>>& signatures() const { return signatures_; }

  // Returns `inconclusive` for a signature that the catalog lacks.
  [[nodiscard]] Verdict verdict_of(const Signal& signal) const;

  // A number that the catalog lacks gets its family's entry for unknown codes.
  [[nodiscard]] const Code& code(CodeFamily family, unsigned number) const;
  [[nodiscard]] const std::map<unsigned, Code>& codes(CodeFamily family) const { return table(family).known; }

  // The rules for messages that carry no code.
  [[nodiscard]] const MessageRules& messages(LogOrigin log_origin) const {
    return messages_.at(static_cast<std::size_t>(log_origin));
  }
  [[nodiscard]] bool opens_like_the_kernel(std::string_view message) const;

  [[nodiscard]] const Profiles& profiles() const { return profiles_; }
  [[nodiscard]] const Thresholds& thresholds() const { return thresholds_; }

 private:
  friend class CatalogReader;
  struct CodeTable {
    std::map<unsigned, Code> known;
    Code unknown;
  };
  [[nodiscard]] const CodeTable& table(CodeFamily family) const { return family == CodeFamily::xid ? xids_ : sxids_; }

  std::map<std::string, Signature, std::less<>> signatures_;
  CodeTable xids_;
  CodeTable sxids_;
  std::array<MessageRules, names_of(LogOrigin{}).size()> messages_;
  Profiles profiles_;
  Thresholds thresholds_;
  std::vector<std::string> kernel_openings_;
};

}  // namespace gpumend
