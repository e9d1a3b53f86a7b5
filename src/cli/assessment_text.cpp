#include <algorithm>

#include "cli/advice.h"
#include "cli/diagnose.h"
#include "cli/terminal.h"
#include "diagnosis/root_cause.h"

namespace gpumend {
namespace {

constexpr std::size_t lines_quoted = 6;
constexpr std::size_t oddities_listed = 10;

std::string times(const Signal& signal) { return signal.count == 1 ? "" : fmt::format(" ({} times)", signal.count); }

std::string identify(const Diagnosis& diagnosis) {
  const Component& part = diagnosis.component;
  std::vector<std::string> facts{describe(part) + (diagnosis.host.empty() ? "" : " on " + diagnosis.host)};
  if (!part.mig.empty()) facts.push_back("MIG instance " + part.mig);
  if (!part.serial.empty()) facts.push_back("serial " + part.serial);
  if (!part.uuid.empty()) facts.push_back(part.uuid);
  return join(facts, ", ");
}

void print_diagnosis(const Catalog& catalog, const Diagnosis& diagnosis) {
  print_wrapped(fmt::format("{}: ", diagnosis.verdict), diagnosis.summary);
  print_wrapped("  Part       ", identify(diagnosis));
  print_wrapped("  Next step  ", next_step(diagnosis));
  if (diagnosis.ladder.size() > 1) {
    print_wrapped("  After that ",
                  fmt::format("If it comes back: {}.", fmt::join(std::span(diagnosis.ladder).subspan(1), ", ")));
  }
  if (const Signature* signature = catalog.find(diagnosis.signature)) {
    print_wrapped("  Why        ", fmt::format("{} [{}]", signature->explanation, signature->name));
  }
  if (!diagnosis.victims.empty()) {
    std::vector<std::string> names;
    names.reserve(diagnosis.victims.size());
    for (const Component& victim : diagnosis.victims) names.push_back(describe(victim));
    print_wrapped("  Victims    ", join(names, ", ") + " logged errors too, as a consequence.");
  }
  fmt::print("  Evidence\n");
  for (const Signal& signal : std::span(diagnosis.evidence).first(std::min(diagnosis.evidence.size(), lines_quoted))) {
    fmt::print("    {}:{}{}: {}\n", signal.file, signal.line, times(signal), signal.text);
  }
  if (diagnosis.evidence.size() > lines_quoted) {
    fmt::print("    and {} more, which --json lists\n", diagnosis.evidence.size() - lines_quoted);
  }
}

void print_ignored(const Catalog& catalog, const std::vector<Signal>& ignored) {
  fmt::print("Seen, and no current fault:\n");
  for (const Signal& signal : std::span(ignored).first(std::min(ignored.size(), oddities_listed))) {
    const std::string code = code_of(signal);
    fmt::print("  {}:{}{}: {} on {}: {}\n", signal.file, signal.line, times(signal),
               code.empty() ? signal.signature : code, describe(signal.component), why_ignored(catalog, signal));
  }
  if (ignored.size() > oddities_listed)
    fmt::print("  and {} more, which --json lists\n", ignored.size() - oddities_listed);
}

}  // namespace

void print_assessment(const Catalog& catalog, const Assessment& assessment) {
  bool first = true;
  const auto paragraph = [&] {
    if (!std::exchange(first, false)) fmt::print("\n");
  };
  if (assessment.diagnoses.empty() || assessment.diagnoses.front().verdict != assessment.verdict) {
    paragraph();
    fmt::print("{}: {}\n", assessment.verdict,
               assessment.verdict == Verdict::healthy
                   ? fmt::format("no current GPU fault in {}", counted(assessment.kernel_lines, "kernel message"))
                   : "the evidence is not enough to call the node healthy");
  }
  for (const Diagnosis& diagnosis : assessment.diagnoses) {
    paragraph();
    print_diagnosis(catalog, diagnosis);
  }
  if (!assessment.ignored.empty()) {
    paragraph();
    print_ignored(catalog, assessment.ignored);
  }
  if (!assessment.notes.empty()) paragraph();
  for (const std::string& note : assessment.notes) fmt::print("{}\n", note);
}

}  // namespace gpumend
