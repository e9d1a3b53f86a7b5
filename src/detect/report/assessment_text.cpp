#include <algorithm>

#include "detect/diagnosis/root_cause.h"
#include "detect/report/advice.h"
#include "detect/report/report.h"

namespace gpumend {
namespace {

constexpr std::size_t lines_quoted = 6;
constexpr std::size_t diagnoses_shown = 20;
constexpr std::size_t oddities_listed = 10;
constexpr std::size_t notes_listed = 20;

// The first `most`, and how many more there are.
template <class T, class Show>
std::string some_of(const std::vector<T>& all, std::size_t most, std::string_view indent, const Show& show) {
  std::string out;
  for (const T& each : std::span(all).first(std::min(all.size(), most))) out += show(each);
  if (all.size() > most) out += fmt::format("{}and {} more, which --json lists\n", indent, all.size() - most);
  return out;
}

std::string ranks_text(const std::vector<unsigned>& ranks) {
  return printable(fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", format_ranges(ranks)), 300);
}

std::string diagnosis_text(const Catalog& catalog, const Diagnosis& diagnosis) {
  std::string out = wrapped(fmt::format("{}: ", diagnosis.verdict), diagnosis.summary);
  if (diagnosis.component.kind != ComponentKind::job) out += wrapped("  Part       ", identify(diagnosis));
  const std::string hosts = printable(join(diagnosis.hosts, ", "), 300);
  if (!diagnosis.ranks.empty()) {
    out += wrapped(diagnosis.verdict == Verdict::inconclusive ? "  Suspects   " : "  Culprits   ",
                   ranks_text(diagnosis.ranks) + (hosts.empty() ? "" : " on " + hosts));
  } else if (diagnosis.hosts.size() > (diagnosis.component.kind == ComponentKind::job ? 0U : 1U)) {
    out += wrapped("  Hosts      ", hosts);
  }
  out += wrapped("  Next step  ", next_step(catalog, diagnosis));
  if (diagnosis.ladder.size() > 1) {
    out += wrapped("  After that ",
                   fmt::format("If it {}: {}.", diagnosis.action() == Action::validate ? "is confirmed" : "comes back",
                               fmt::join(std::span(diagnosis.ladder).subspan(1), ", ")));
  }
  if (const Signature* signature = catalog.find(diagnosis.signature)) {
    out += wrapped("  Why        ", fmt::format("{} [{}]", signature->explanation, signature->name));
    if (diagnosis.action() == Action::ticket && !signature->on_site.empty())
      out += wrapped("  On site    ", signature->on_site);
  }
  if (!diagnosis.victims.empty()) {
    std::vector<std::string> names;
    names.reserve(diagnosis.victims.size());
    for (const Component& victim : diagnosis.victims) names.push_back(describe(victim));
    out += wrapped("  Victims    ", join(names, ", ") + " logged errors too, as a consequence.");
  }
  if (!diagnosis.victim_ranks.empty()) out += wrapped("  Waiting    ", ranks_text(diagnosis.victim_ranks));
  return out + "  Evidence\n" + some_of(diagnosis.evidence, lines_quoted, "    ", [](const Signal& signal) {
           return fmt::format("    {}: {}\n", place_of(signal), signal.text);
         });
}

std::string oddity_text(const Catalog& catalog, const Signal& signal) {
  const Signature* signature = catalog.find(signal.signature);
  const std::string code = code_of(signal);
  const std::string what = code.empty() && signature != nullptr
                               ? describe(signal.component) + " " + signature->title
                               : fmt::format("{} on {}", code, describe(signal.component));
  const std::string_view why = why_ignored(catalog, signal);
  return fmt::format("  {}: {}: {}\n", place_of(signal), what,
                     why == "harmless" && !signal.detail.empty() ? signal.detail : why);
}

}  // namespace

std::string place_of(const Signal& signal) {
  return signal.file + (signal.line == 0 ? "" : fmt::format(":{}", signal.line)) +
         (signal.count == 1 ? "" : fmt::format(" ({} times)", signal.count));
}

std::string identify(const Diagnosis& diagnosis) {
  const Component& part = diagnosis.component;
  std::vector<std::string> facts{describe(part) + (diagnosis.host.empty() ? "" : " on " + diagnosis.host)};
  if (part.kind == ComponentKind::gpu && part.pci && !part.name.empty()) facts.push_back("index " + part.name);
  if (!part.mig.empty()) facts.push_back("MIG instance " + part.mig);
  if (!part.serial.empty() && part.serial != part.name) facts.push_back("serial " + part.serial);
  if (!part.uuid.empty()) facts.push_back((part.kind == ComponentKind::network ? "GUID " : "") + part.uuid);
  return join(facts, ", ");
}

std::string assessment_text(const Catalog& catalog, const Assessment& assessment) {
  std::vector<std::string> paragraphs;
  if (assessment.verdict == Verdict::healthy) {
    paragraphs.push_back(wrapped(
        "healthy: ", fmt::format("no current fault in what was read ({})", fmt::join(assessment.sources, ", "))));
  } else if (assessment.diagnoses.empty() || assessment.diagnoses.front().verdict != assessment.verdict) {
    paragraphs.emplace_back("inconclusive: the evidence is not enough to call the node healthy\n");
  }
  if (!assessment.diagnoses.empty()) {
    bool first = true;
    paragraphs.push_back(some_of(assessment.diagnoses, diagnoses_shown, "\n", [&](const Diagnosis& each) {
      return (std::exchange(first, false) ? "" : "\n") + diagnosis_text(catalog, each);
    }));
  }
  if (!assessment.ignored.empty()) {
    paragraphs.push_back("Seen, and no current fault:\n" +
                         some_of(assessment.ignored, oddities_listed, "  ",
                                 [&](const Signal& each) { return oddity_text(catalog, each); }));
  }
  if (!assessment.notes.empty()) {
    paragraphs.push_back(
        some_of(assessment.notes, notes_listed, "", [](const std::string& note) { return note + "\n"; }));
  }
  return join(paragraphs, "\n");
}

}  // namespace gpumend
