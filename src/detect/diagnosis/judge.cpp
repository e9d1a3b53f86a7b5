#include "detect/diagnosis/judge.h"

#include <algorithm>
#include <cmath>

namespace gpumend {
namespace {

// A link that is at less than its best speed under this much load is not saving power.
constexpr double busy = 50;

}  // namespace

std::vector<const Reading*> Judge::all(ComponentKind kind) const {
  std::vector<const Reading*> found;
  for (const Reading& each : readings_) {
    if (each.part.kind == kind) found.push_back(&each);
  }
  return found;
}

std::optional<double> Judge::usual(const Reading& reading, Measure measure, std::size_t fewest) {
  const auto [entry, fresh] = sorted_.try_emplace({reading.part.kind, reading.model, measure});
  std::vector<double>& values = entry->second;
  if (fresh) {
    for (const Reading* each : all(reading.part.kind)) {
      if (const auto value = each->model == reading.model ? each->value(measure) : std::nullopt)
        values.push_back(*value);
    }
    std::ranges::sort(values);
  }
  if (values.size() < fewest) return std::nullopt;
  // Of two, the better. Of more, what a majority reaches.
  return values.size() == 2 ? values.back() : values[(values.size() - 1) / 2];
}

std::string Judge::shortfall(const Reading& reading, Measure measure, const Figure* figure, double margin,
                             std::string_view form) {
  const auto value = reading.value(measure);
  if (!value) return "";
  const auto shown = [&](double number) { return fmt::format(fmt::runtime(form), std::round(number * 10) / 10); };
  if (figure != nullptr && *value < figure->value) {
    return fmt::format("{}, where {} is expected ({})", shown(*value), shown(figure->value), figure->source);
  }
  // Two slots of one board often differ by design. Two results of one test should not.
  const auto siblings = usual(reading, measure, margin > 0 ? 2 : 3);
  // Two of no known model may be of different ones.
  if (margin > 0 && reading.model.empty() && !usual(reading, measure)) margin = 0.55;
  if (!siblings || *value >= *siblings * (1 - margin) || (figure != nullptr && margin == 0)) return "";
  return fmt::format("{}, where its siblings have {}", shown(*value), shown(*siblings));
}

void Judge::flag(std::string_view signature, const Reading& reading, Measure measure, std::string_view detail) {
  const Fact& fact = reading.facts.at(measure);
  Signal signal{.signature = std::string(signature),
                .host = reading.host,
                .component = reading.part,
                .file = fact.file,
                .line = fact.line,
                .last_line = fact.line,
                .text = fact.text,
                .detail = printable(detail, 300)};
  if (const Signature& known = *catalog_->find(signature); !known.part.empty()) {
    signal.component = {.kind = known.component, .name = known.part};
  }
  index.fold(signals, signal);
}

bool Judge::flag_if(std::string_view signature, const Reading& reading, std::initializer_list<Measure> measures) {
  const auto* shown = std::ranges::find_if(measures, [&](Measure each) { return reading.shows(each); });
  if (shown != measures.end()) flag(signature, reading, *shown);
  return shown != measures.end();
}

void judge_pcie(Judge& judge, const Reading& device) {
  using enum Measure;
  const bool gpu = device.part.kind == ComponentKind::gpu;
  if (judge.flag_if(gpu ? "gpu-unreachable" : "pcie-device-lost", device, {lost})) return;
  judge.flag_if("pcie-error-latched", device, {pcie_fatal_seen});
  judge.flag_if("pcie-replays", device, {pcie_replays});
  const auto below = [&](Measure now, Measure most) {
    return device.shows(now) && device.value(now) < device.value(most);
  };
  const auto at_best = [&](Measure now, Measure most) { return device.shows(most) && !below(now, most); };

  const Figure* width = gpu ? judge.expected(Expect::pcie_width) : nullptr;
  // A baseboard has no narrow slots.
  const Profile* board = gpu && !judge.has_profile() ? profile_for(device.model, judge.catalog().profiles()) : nullptr;
  if (board != nullptr && below(pcie_width, pcie_width_max)) width = board->find(Expect::pcie_width);
  if (device.shows(pcie_width) && (width != nullptr || !at_best(pcie_width, pcie_width_max))) {
    const std::string why = judge.shortfall(device, pcie_width, width, 0, "x{}");
    if (!why.empty()) return judge.flag("pcie-link-degraded", device, pcie_width, why);
  }
  // Only a GPU lowers its speed when it is idle.
  const bool working = device.value(utilization) >= busy;
  if (device.shows(pcie_generation) && (!gpu || working || device.value(performance_state) == 0)) {
    const Figure* generation = gpu && working ? judge.expected(Expect::pcie_generation) : nullptr;
    std::string why = judge.shortfall(device, pcie_generation, generation, 0, "generation {}");
    if (generation == nullptr && at_best(pcie_generation, pcie_generation_max)) why.clear();
    // nvidia-smi's maximum allows for the slot. lspci's does not, and it is the one that gives no UUID or index.
    const bool slot_allows = !device.part.uuid.empty() || !device.part.name.empty() || device.value(performance_state);
    if (why.empty() && generation == nullptr && working && slot_allows && below(pcie_generation, pcie_generation_max)) {
      why = fmt::format("generation {} of {} under load", device.value(pcie_generation).value_or(0),
                        device.value(pcie_generation_max).value_or(0));
    }
    if (!why.empty()) return judge.flag("pcie-link-degraded", device, pcie_generation, why);
  }
  if (below(pcie_width, pcie_width_max)) {
    judge.flag("pcie-link-reduced", device, pcie_width, "fewer lanes, which may be by design");
  } else if (below(pcie_generation, pcie_generation_max)) {
    judge.flag("pcie-link-reduced", device, pcie_generation, "a lower speed, as when idle");
  }
}

void judge_disks(Judge& judge) {
  using enum Measure;
  constexpr unsigned too_warm = 0x2;  // the one critical warning that passes
  for (const Reading* each : judge.all(ComponentKind::disk)) {
    const Reading& disk = *each;
    const auto count = [&](Measure measure, std::string_view what) {
      return fmt::format("{} {}", disk.value(measure).value_or(0), what);
    };
    const bool only_warm = disk.value(critical_warning) == too_warm;
    if (disk.value(spare) && disk.value(spare) < disk.value(spare_threshold)) {
      judge.flag("disk-failing", disk, spare, "its spare blocks are below its own threshold");
    } else if (!only_warm && judge.flag_if("disk-failing", disk, {self_test_failed, critical_warning})) {
      continue;
    } else if (only_warm) {
      judge.flag("disk-wearing", disk, critical_warning, "it is outside its range of temperature");
    } else if (disk.shows(media_errors)) {
      judge.flag("disk-wearing", disk, media_errors, count(media_errors, "media errors"));
    } else if (disk.value(life_used) >= 100) {
      judge.flag("disk-wearing", disk, life_used, count(life_used, "% of its rated writes are used"));
    } else {
      judge.flag_if("disk-wearing", disk, {sectors_pending, sectors_reallocated});
    }
  }
}

std::vector<Signal> judge_readings(const Catalog& catalog, std::span<const Reading> readings, const Profile* profile) {
  Judge judge(catalog, readings, profile);
  judge_gpus(judge);
  judge_ports(judge);
  judge_disks(judge);
  for (const ComponentKind kind : {ComponentKind::pcie, ComponentKind::nvswitch}) {
    for (const Reading* device : judge.all(kind)) judge_pcie(judge, *device);
  }
  return std::move(judge.signals);
}

}  // namespace gpumend
