#include "detect/diagnosis/judge.h"

namespace gpumend {
namespace {

// At this utilization a link is not saving power, so it should run at its best speed.
constexpr double busy = 50;

}  // namespace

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
  // GPUs on a baseboard have no narrow slots, so their model's profile applies even if none was chosen.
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
    // nvidia-smi's maximum allows for the slot, and lspci's does not. A reading with no UUID or index is from lspci.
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

}  // namespace gpumend
