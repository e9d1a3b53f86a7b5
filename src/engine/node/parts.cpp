#include "engine/node/parts.h"

#include <algorithm>

#include "base/text.h"
#include "engine/node/part_checks.h"
#include "model/reading.h"

namespace gpumend {
namespace {

// Validation makes a fault of a part that has gone. A node that is being released without one gets none.
bool validation_is_to_come(const NodeRecord& node) {
  return out_of_service(node) && !node.incident->forced() && !node.incident->makes_room();
}

constexpr std::size_t max_parts = 512;
constexpr std::size_t max_speeds_per_part = 64;

const std::string& identity(const Component& part) { return part.uuid.empty() ? part.serial : part.uuid; }

std::string label(const Part& part) {
  const std::string& id = part.component.serial.empty() ? part.component.uuid : part.component.serial;
  std::vector<std::string> facts{part.model, id.empty() ? "" : "serial " + id,
                                 part.version.empty() ? "" : "version " + part.version};
  std::erase(facts, "");
  return facts.empty() ? "unidentified" : join(facts, ", ");
}

bool is_missing_gpu(const KnownPart& known) {
  return known.missing_since && known.part.component.kind == ComponentKind::gpu;
}

// A card has no serial number, and takes another address when one before it vanishes. Only its model tells it apart.
bool is_in_place_of(const Part& old, const Part& now) {
  return same_part(old.component, now.component) &&
         (now.component.kind != ComponentKind::pcie || old.model == now.model);
}

// Drops each missing part for which one of `added` now stands, so that a node with as many parts as before lacks none.
// That is how a migration looks, or a bus that was numbered anew. Returns whether it dropped any.
bool drop_replaced(std::vector<KnownPart>& parts, const std::string& check, std::vector<Part> added) {
  const std::size_t before = parts.size();
  for (const bool same_model : {true, false}) {
    std::erase_if(parts, [&](const KnownPart& old) {
      if (!old.missing || old.check != check) return false;
      const auto successor = std::ranges::find_if(added, [&](const Part& each) {
        return each.component.kind == old.part.component.kind && (!same_model || each.model == old.part.model);
      });
      if (successor == added.end()) return false;
      added.erase(successor);
      return true;
    });
  }
  return parts.size() < before;
}

}  // namespace

void PartList::take(const std::string& check, const std::vector<Part>& listed) {
  std::vector<KnownPart> parts = health().parts;
  const bool first = std::ranges::count(parts, check, &KnownPart::check) == 0;
  const auto is_listed = [&](const Component& old) {
    return !identity(old).empty() &&
           std::ranges::any_of(listed, [&](const Part& each) { return identity(each.component) == identity(old); });
  };
  const auto say = [&](const Part& part, const std::string& text) {
    log_.write_about(part.component, HistoryKind::part, describe(part.component) + text, by_agent);
  };
  std::set<std::size_t> seen;
  std::vector<Part> added;
  for (const Part& part : listed) {
    const Component& now = part.component;
    // Drives change their names from boot to boot, so the serial number goes before the place.
    auto known = std::ranges::find_if(parts, [&](const KnownPart& each) {
      const Component& old = each.part.component;
      return old.kind == now.kind && !identity(now).empty() && identity(old) == identity(now) &&
             !seen.contains(static_cast<std::size_t>(&each - parts.data()));
    });
    if (known == parts.end()) {
      known = std::ranges::find_if(parts, [&](const KnownPart& each) {
        return is_in_place_of(each.part, part) && (identity(now).empty() || !is_listed(each.part.component));
      });
    }
    if (known == parts.end()) {
      if (parts.size() >= max_parts) continue;
      if (!first || record_.membership.replaced) say(part, " was added: " + label(part));
      known = parts.insert(parts.end(), {.part = part, .since = now_});
      // The GPU that failed may have been gone before it was first listed. Its return makes up for no other's loss.
      const auto has_failed = [&](const OpenFault& each) { return same_part(each.diagnosis.component, now); };
      if (now.kind != ComponentKind::gpu || std::ranges::none_of(record_.faults, has_failed)) added.push_back(part);
    }
    const Part old = known->part;
    known->part = part;
    if (!identity(old.component).empty() && !identity(now).empty() && identity(old.component) != identity(now)) {
      say(old, " was taken out: " + label(old));
      say(part, " was swapped, and is now " + label(part));
      *known = {.part = part, .since = now_};
    } else if (known->missing) {
      say(part, " is there again");
    } else if (!old.version.empty() && !part.version.empty() && old.version != part.version) {
      say(part, fmt::format(" went from version {} to {}", old.version, part.version));
    }
    complete(known->part.component, identity(now).empty() ? old.component : now);
    if (part.version.empty() && known->since != now_) known->part.version = old.version;
    if (old.component.pci && now.pci && old.component.pci != now.pci) known->moved = now_;
    known->check = check;
    known->missing = false;
    known->missing_since.reset();
    known->lost_in_service = false;
    seen.insert(static_cast<std::size_t>(known - parts.begin()));
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].check != check || seen.contains(i) || std::exchange(parts[i].missing, true)) continue;
    parts[i].missing_since = now_;
    parts[i].lost_in_service = record_.awaits_gpu_list && !validation_is_to_come(record_) && is_missing_gpu(parts[i]);
    say(parts[i].part, " is no longer listed: " + label(parts[i].part));
  }
  if (drop_replaced(parts, check, added)) {
    for (KnownPart& each : parts) {
      if (std::ranges::count(added, each.part) > 0) each.moved = now_;
    }
  }
  if (parts != health().parts) health_.edit().parts = std::move(parts);
}

void PartList::fail_for_lost_gpus(CheckResult& check) const {
  if (check.outcome == CheckOutcome::unknown) return;
  for (const KnownPart& each : health().parts) {
    if (!each.lost_in_service || !is_missing_gpu(each) || each.check != check.name) continue;
    const Component& gpu = each.part.component;
    check.signals.push_back(
        {.signature = "part-missing", .component = gpu, .text = describe(gpu) + " did not come back from a restart"});
    if (std::exchange(check.outcome, CheckOutcome::fail) != CheckOutcome::fail)
      check.detail = check.signals.back().text;
  }
}

void PartList::judge_speeds(std::vector<CheckResult>& results) {
  std::vector<Signal> against;  // a part that has failed one test sets no baseline in the next
  for (CheckResult& result : results) {
    std::ranges::copy(result.signals, std::back_inserter(against));
    for (const Speed& speed : result.speeds) {
      std::vector<KnownPart>& parts = health_.edit().parts;
      auto known = std::ranges::find_if(
          parts, [&](const KnownPart& each) { return may_be_same(each.part.component, speed.component); });
      if (known == parts.end() && parts.size() >= max_parts) continue;
      if (known == parts.end())
        known = parts.insert(parts.end(), {.part = {speed.component, speed.model}, .check = "tests", .since = now_});
      auto past = std::ranges::find_if(known->speeds, [&](const SpeedRecord& each) {
        return each.suite == result.suite && each.name == speed.name;
      });
      if (past == known->speeds.end() && known->speeds.size() >= max_speeds_per_part) continue;
      if (past == known->speeds.end()) past = known->speeds.insert(past, {result.suite, speed.name});

      const Speed named{known->part.component, known->part.model, speed.name, speed.value};
      std::string why = peers_.shortfall(name(), result.suite, named);
      if (why.empty()) why = decline(*past, named);
      const auto blames = [&](const Signal& each) { return may_be_same(each.component, named.component); };
      remember(*past, speed.value, why.empty() && std::ranges::none_of(against, blames));
      peers_.record(name(), result.suite, named);
      if (why.empty()) continue;
      against.push_back({.component = named.component});
      fold(result.signals,
           {.signature = named.component.kind == ComponentKind::gpu ? "gpu-slower-than-expected" : "port-slow",
            .component = named.component,
            .text = fmt::format("{}: {}", result.name, why),
            .detail = why});
      if (std::exchange(result.outcome, CheckOutcome::fail) != CheckOutcome::fail)
        result.detail = fmt::format("{}: {}", describe(named.component), why);
    }
  }
}

void PartList::accept_as_they_are() {
  std::vector<KnownPart>& parts = health_.edit().parts;
  std::erase_if(parts, [](const KnownPart& each) { return each.missing; });
  for (KnownPart& part : parts) {
    for (SpeedRecord& speed : part.speeds) speed.first.clear();
  }
}

bool PartList::keep_expecting_lost_gpus() {
  bool any = false;
  for (KnownPart& known : health_.edit().parts) {
    // An earlier fault that was treated ends with the incident, and says nothing of a loss that came after it.
    const auto is_its = [&](const OpenFault& each) {
      const bool is_past = each.progress == OpenFault::Progress::treated && !each.is(incident().fault);
      return !is_past && same_part(each.diagnosis.component, known.part.component);
    };
    if (!is_missing_gpu(known) || known.missing_since < incident().opened ||
        std::ranges::any_of(record_.faults, is_its))
      continue;
    known.lost_in_service = true;
    any = true;
  }
  return any;
}

std::string PartList::absent_parts_caveat() const {
  std::vector<Component> gpus;
  for (const KnownPart& each : health().parts) {
    if (is_missing_gpu(each)) gpus.push_back(each.part.component);
  }
  return gpus.empty() ? "" : ". It still lacks " + describe_all(gpus);
}

void PartList::expect_other_parts() {
  for (KnownPart& part : health_.edit().parts) {
    part.missing = true;
    part.missing_since.reset();
  }
}

void PartList::forget_all() {
  for (const KnownPart& known : std::exchange(health_.edit().parts, {})) {
    const Part& part = known.part;
    log_.write_about(part.component, HistoryKind::part,
                     fmt::format("{} left with the old machine: {}", describe(part.component), label(part)));
  }
}

bool PartList::add_serial(Component& part) const {
  if (!part.serial.empty() || (!part.pci && part.name.empty())) return false;
  for (const KnownPart& each : health().parts) {
    const Component& known = each.part.component;
    const bool same_place = part.pci && known.pci
                                ? part.pci == known.pci
                                : part.kind == known.kind && !part.name.empty() && part.name == known.name;
    const bool is_another = !part.uuid.empty() && !known.uuid.empty() && part.uuid != known.uuid;
    if (known.serial.empty() || !same_place || is_another) continue;
    part.serial = known.serial;
    return true;
  }
  return false;
}

}  // namespace gpumend
