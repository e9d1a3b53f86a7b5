#include "detect/diagnosis/root_cause.h"

#include <algorithm>
#include <tuple>

#include "model/reading.h"

namespace gpumend {
namespace {

// A signal with the signature that it counts as, after escalation.
struct Clue {
  const Signal* signal;
  const Signature* signature;
};
using Cascade = std::vector<Clue>;  // its root first

// An agent newer than its controller may send signatures that the controller has never heard of.
const Signature& unknown_signature() {
  static const Signature signature{.name = "signature-unknown",
                                   .title = "logged a fault that this version's catalog lacks",
                                   .verdict = Verdict::inconclusive,
                                   .ladder = {Action::watch}};
  return signature;
}

// Lines with no times count as close together, since whoever cut them out of a log put them side by side.
bool close_in_time(const Signal& a, const Signal& b) {
  const auto overlap = [](auto a_first, auto a_last, auto b_first, auto b_last) {
    return a_first - b_last <= cascade_window && b_first - a_last <= cascade_window;
  };
  if (a.first.uptime && a.last.uptime && b.first.uptime && b.last.uptime) {
    return overlap(*a.first.uptime, *a.last.uptime, *b.first.uptime, *b.last.uptime);
  }
  if (a.first.wall && a.last.wall && b.first.wall && b.last.wall) {
    return overlap(*a.first.wall, *a.last.wall, *b.first.wall, *b.last.wall);
  }
  return true;
}

const Signature& counts_as(const Catalog& catalog, const Signal& signal, std::span<const Signal> all) {
  const Signature* signature = catalog.find(signal.signature);
  if (signature == nullptr) return unknown_signature();
  if (!signature->escalation) return *signature;
  const Escalation& escalation = *signature->escalation;
  const bool accompanied = std::ranges::any_of(all, [&](const Signal& other) {
    return std::ranges::count(escalation.with, other.signature) > 0 && close_in_time(signal, other);
  });
  const bool repeated = escalation.count && signal.count >= *escalation.count;
  return accompanied || repeated ? *catalog.find(escalation.to) : *signature;
}

// Line numbers order only the lines of one file.
bool later(const Signal& a, const Signal& b) {
  return a.file == b.file ? a.last_line > b.last_line : elapsed(b.last, a.last) > 0s;
}

bool withdrawn(const Clue& clue, const std::vector<Clue>& all) {
  return !clue.signature->state.empty() && std::ranges::any_of(all, [&](const Clue& other) {
    // A symptom, such as a service's exit, does not withdraw the signal of its cause.
    const bool follows = other.signature->symptom && clue.signature->verdict >= other.signature->verdict &&
                         clue.signature->component == ComponentKind::driver;
    return other.signature->state == clue.signature->state && !follows &&
           same_part(other.signal->component, clue.signal->component) && later(*other.signal, *clue.signal);
  });
}

bool likelier_cause(const Clue& a, const Clue& b) {
  const auto weight = [](const Clue& clue) {
    const Signature& signature = *clue.signature;
    return std::tuple(signature.verdict, !signature.symptom, signature.reach == Reach::device,
                      clue.signal->component.pci.has_value(), first_rung(signature), ~clue.signal->line);
  };
  return weight(a) > weight(b);
}

bool during(const Cascade& cascade, const Clue& clue) {
  return std::ranges::any_of(cascade, [&](const Clue& each) { return close_in_time(*each.signal, *clue.signal); });
}

bool explains_on_its_part(const Cascade& cascade, const Clue& clue) {
  const Component& guilty = cascade.front().signal->component;
  const Component& part = clue.signal->component;
  // A lost GPU makes the driver complain in many ways that name no device.
  if (clue.signal->text.starts_with("NVRM: ") && clue.signature->verdict == Verdict::inconclusive && !part.pci) {
    return cascade.front().signature->verdict == Verdict::faulty;
  }
  const bool named = part.pci || !part.name.empty();
  if (guilty.kind != part.kind || (named && !same_part(part, guilty))) return false;
  // A part gets one repair however many faults it has. But a program's bug at another time gets its own diagnosis.
  const bool unrelated_kinds = !named && clue.signature != cascade.front().signature && !clue.signature->symptom;
  const bool program_only =
      clue.signature->verdict == Verdict::application && cascade.front().signature->verdict != Verdict::application;
  return !unrelated_kinds && (!program_only || during(cascade, clue));
}

// Whether a fault of one kind of part can make another kind complain.
bool may_cause(const Clue& root, ComponentKind other) {
  using enum ComponentKind;
  const ComponentKind kind = root.signal->component.kind;
  const bool accelerator = kind == gpu || kind == nvswitch;
  if (other == gpu || other == nvswitch) return accelerator;
  if (other == kind) return kind == disk || kind == pcie;
  if (root.signature->verdict != Verdict::faulty) return false;
  if (other == pcie) return accelerator || kind == network || kind == disk;
  if (other == cpu) return kind == memory;
  return other == host && kind != chassis && kind != driver;
}

bool explains_on_another_part(const Cascade& cascade, const Clue& clue) {
  if (!may_cause(cascade.front(), clue.signal->component.kind)) return false;
  return clue.signature->reach == Reach::node || (clue.signature->reach == Reach::links && during(cascade, clue));
}

std::string summarize(const Diagnosis& diagnosis, const Signature& signature) {
  std::vector<std::string> codes;
  for (const Signal& signal : diagnosis.evidence) {
    const std::string code = code_of(signal);
    if (!code.empty() && same_part(signal.component, diagnosis.component) && std::ranges::count(codes, code) == 0) {
      codes.push_back(code);
    }
  }
  std::string summary = describe(diagnosis.component) + " " + signature.title;
  if (!codes.empty()) summary += " (" + join(codes, ", ") + ")";
  const Signal& root = diagnosis.evidence.front();
  if (!root.detail.empty()) summary += ": " + root.detail;
  if (root.signature != signature.name && root.count > 1 && codes.empty())
    summary += fmt::format(" ({} times)", root.count);
  // The process is named only for a program's fault. In a hardware fault, it merely happened to call the driver.
  const auto named = std::ranges::find_if(diagnosis.evidence, [](const Signal& each) { return !each.process.empty(); });
  if (diagnosis.verdict == Verdict::application && named != diagnosis.evidence.end()) {
    summary += "; the process was " + named->process;
  }
  return printable(summary, 400);
}

Diagnosis conclude(const Cascade& cascade) {
  const Signature& root = *cascade.front().signature;
  Diagnosis diagnosis{.signature = root.name,
                      .verdict = root.verdict,
                      .ladder = root.ladder,
                      .host = cascade.front().signal->host,
                      .component = cascade.front().signal->component};
  Action floor = first_rung(root);
  for (const auto& [signal, signature] : cascade) {
    const Component& part = signal->component;
    if (same_part(part, diagnosis.component)) {
      complete(diagnosis.component, part);
    } else if ((part.pci || !part.name.empty()) &&
               std::ranges::none_of(diagnosis.victims, [&](const auto& v) { return same_part(v, part); })) {
      diagnosis.victims.push_back(part);
    }
    diagnosis.job_lost = diagnosis.job_lost || signature->job_lost;
    floor = std::max(floor, first_rung(*signature));
    diagnosis.evidence.push_back(*signal);
  }
  // The ladder starts at the heaviest first rung of any signal. A reset is pointless once the driver wants a reboot.
  std::erase_if(diagnosis.ladder, [&](Action rung) { return rung < floor; });
  if (floor != Action::none && diagnosis.action() != floor) diagnosis.ladder.insert(diagnosis.ladder.begin(), floor);
  if (takes_node_out(floor) && diagnosis.ladder.back() != Action::ticket) diagnosis.ladder.push_back(Action::ticket);
  std::ranges::sort(diagnosis.evidence.begin() + 1, diagnosis.evidence.end(), {}, &Signal::line);
  diagnosis.summary = summarize(diagnosis, root);
  return diagnosis;
}

}  // namespace

Action first_rung(const Signature& signature) {
  return signature.ladder.empty() ? Action::none : signature.ladder.front();
}

std::string code_of(const Signal& signal) {
  if (signal.xid) return fmt::format("Xid {}", *signal.xid);
  return signal.sxid ? fmt::format("SXid {}", *signal.sxid) : "";
}

std::vector<Diagnosis> find_root_causes(const Catalog& catalog, std::span<const Signal> signals) {
  std::vector<Clue> all;
  for (const Signal& signal : signals) all.push_back({&signal, &counts_as(catalog, signal, signals)});
  std::vector<Clue> clues;
  std::ranges::copy_if(all, std::back_inserter(clues), [&](const Clue& clue) {
    return clue.signature->verdict != Verdict::healthy && !withdrawn(clue, all);
  });
  std::ranges::stable_sort(clues, likelier_cause);

  std::vector<Cascade> cascades;
  for (const Clue& clue : clues) {
    auto home = std::ranges::find_if(cascades, [&](const Cascade& each) { return explains_on_its_part(each, clue); });
    if (home == cascades.end() && clue.signature->reach != Reach::device) {
      home = std::ranges::find_if(cascades, [&](const Cascade& each) { return explains_on_another_part(each, clue); });
    }
    (home == cascades.end() ? cascades.emplace_back() : *home).push_back(clue);
  }

  std::vector<Diagnosis> diagnoses;
  std::ranges::transform(cascades, std::back_inserter(diagnoses), conclude);
  std::ranges::stable_sort(diagnoses, std::greater(),
                           [](const Diagnosis& each) { return std::pair(each.verdict, each.action()); });
  return diagnoses;
}

}  // namespace gpumend
