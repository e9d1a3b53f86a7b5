#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/rule.h"
#include "model/diagnosis.h"
#include "model/result.h"
#include "model/text.h"

namespace gpumend {

// How far away the cause of a signal may be.
enum class Reach : std::uint8_t {
  device,  // only on the part that logged it
  links,   // also on any other part of the node that failed at about that time
  node,    // also on any other part of the node, at any time
};
constexpr auto names_of(Reach) { return words("device", "links", "node"); }

// Turns a signature into a worse one, after `count` occurrences or beside one of `with`.
struct Escalation {
  std::optional<std::uint64_t> count;
  std::vector<std::string> with;
  std::string to;
};

struct Signature {
  std::string name;
  std::string title;  // completes "GPU 0000:5d:00.0 ..."
  std::string explanation;
  std::string on_site;  // what a technician does on arrival
  std::string rma;      // the vendor's criterion for replacing the part
  ComponentKind component = ComponentKind::gpu;
  Verdict verdict = Verdict::inconclusive;
  std::vector<Action> ladder;
  bool job_lost = false;
  bool symptom = false;  // usually follows another signal, which is then the cause
  Reach reach = Reach::device;
  std::string state;  // of the signatures that share this word, only a part's latest counts
  std::optional<Escalation> escalation;
};

enum class CodeFamily : std::uint8_t { xid, sxid };

struct Code {
  std::string meaning;  // empty for a code that the catalog lacks
  std::shared_ptr<const Decoder> decoder;
};

// What gpumend knows about faults. Immutable once made, and safe to share between threads.
class Catalog {
 public:
  // From the files in catalog/, which are compiled in.
  [[nodiscard]] static Result<Catalog> built_in();
  [[nodiscard]] static Result<Catalog> parse(std::span<const TextFile> files);

  [[nodiscard]] const Signature* find(std::string_view name) const;
  // As `find`, with an error that suggests the nearest name.
  [[nodiscard]] Result<const Signature*> require(std::string_view name) const;
  [[nodiscard]] const std::map<std::string, Signature, std::less<>>& signatures() const { return signatures_; }

  // Inconclusive for a signature that the catalog lacks.
  [[nodiscard]] Verdict verdict_of(const Signal& signal) const;

  // Every number has an entry: the family's entry for unknown codes, if no other.
  [[nodiscard]] const Code& code(CodeFamily family, unsigned number) const;
  [[nodiscard]] const std::map<unsigned, Code>& codes(CodeFamily family) const { return table(family).known; }

  // The fault in a kernel message that carries no code.
  [[nodiscard]] std::optional<Match> match_message(std::string_view message) const { return messages_.match(message); }
  [[nodiscard]] bool opens_like_the_kernel(std::string_view message) const;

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
  MessageRules messages_;
  std::vector<std::string> kernel_openings_;
};

}  // namespace gpumend
