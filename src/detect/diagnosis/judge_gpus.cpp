#include <algorithm>

#include "detect/diagnosis/judge.h"

namespace gpumend {
namespace {

using enum Measure;

// docs/diagnosing.md gives the source of each of these limits.
constexpr double too_hot = 88;
constexpr double memory_too_hot = 95;
constexpr double many_link_errors = 10'000;
constexpr double most_pages_retired = 60;
constexpr double burn_margin = 0.15;
constexpr double copy_margin = 0.25;
constexpr double clock_margin = 0.5;
constexpr double fully_loaded = 90;

void judge_memory(Judge& judge, const Reading& gpu) {
  judge.flag_if("gpu-memory-unrepairable", gpu, {remap_failed, unrepairable});
  judge.flag_if("gpu-sram-threshold", gpu, {sram_threshold_exceeded});
  judge.flag_if("gpu-row-remap-pending", gpu, {remap_pending, repair_pending});
  judge.flag_if("gpu-memory-wear", gpu, {banks_without_spares});
  judge.flag_if("amd-ecc-uncorrectable", gpu, {amd_uncorrected_errors});
  judge.flag_if("amd-bad-data-found", gpu, {amd_deferred_errors});
  judge.flag_if("gpu-ecc-corrected", gpu, {corrected_errors});
  if (!judge.flag_if("gpu-ecc-counted", gpu,
                     {uncorrected_errors, uncorrected_errors_sram, uncorrected_errors_sram_parity})) {
    judge.flag_if("gpu-ecc-history", gpu, {uncorrected_errors_lifetime, uncorrected_errors_lifetime_sram});
  }
  const double single = gpu.value(pages_retired_single).value_or(0);
  const double twofold = gpu.value(pages_retired_double).value_or(0);
  if (single + twofold >= most_pages_retired) {
    judge.flag("gpu-pages-exhausted", gpu, single > twofold ? pages_retired_single : pages_retired_double,
               fmt::format("{} pages", single + twofold));
  }
}

void judge_throttling(Judge& judge, const Reading& gpu) {
  const std::string degrees = gpu.shows(temperature) ? fmt::format("{} C", gpu.value(temperature).value_or(0)) : "";
  const bool braked = judge.flag_if("gpu-power-brake", gpu, {power_brake});
  if (gpu.shows(hardware_thermal_slowdown)) {
    judge.flag("gpu-overheating", gpu, hardware_thermal_slowdown, degrees);
  } else if (gpu.shows(software_thermal_slowdown)) {
    judge.flag("gpu-running-hot", gpu, software_thermal_slowdown, degrees);
  } else if (gpu.value(temperature) > too_hot) {
    judge.flag("gpu-running-hot", gpu, temperature, degrees);
  } else if (gpu.value(memory_temperature) > memory_too_hot) {
    judge.flag("gpu-running-hot", gpu, memory_temperature, "in its memory");
  }
  if (!braked && !gpu.shows(hardware_thermal_slowdown)) judge.flag_if("gpu-slowed", gpu, {hardware_slowdown});
  // AMD's flag gives no reason, and is set at the power limit too.
  judge.flag_if("gpu-power-capped", gpu, {power_cap, throttled});
}

void judge_speed(Judge& judge, const Reading& gpu) {
  const auto compare = [&](Measure measure, const Figure* figure, double margin, std::string_view form) {
    const std::string why = judge.shortfall(gpu, measure, figure, margin, form);
    if (!why.empty() && gpu.shows(measure)) judge.flag("gpu-slower-than-expected", gpu, measure, why);
  };
  compare(burn_rate, nullptr, burn_margin, "{} Gflop/s");
  compare(multiply_rate, judge.expected(Expect::gflops), burn_margin, "{} Gflop/s");
  compare(builtin_rate, nullptr, burn_margin, "{} Gflop/s");  // a profile's floor is for cuBLASLt
  compare(memory_bandwidth, judge.expected(Expect::memory_gbytes), burn_margin, "{} GB/s in its own memory");
  compare(copy_to_gpu, judge.expected(Expect::host_copy_gbytes), copy_margin, "{} GB/s from the host");
  compare(copy_from_gpu, judge.expected(Expect::host_copy_gbytes), copy_margin, "{} GB/s to the host");
  compare(copy_to_peers, judge.expected(Expect::peer_copy_gbytes), copy_margin, "{} GB/s to other GPUs");
  if (!gpu.model.empty()) compare(power_limit, nullptr, burn_margin, "a limit of {} W");
  if (gpu.value(utilization) >= fully_loaded) compare(clock, nullptr, clock_margin, "{} MHz under load");
}

void judge_links(Judge& judge, const Reading& gpu, std::size_t gpus) {
  judge.flag_if("amd-link-errors", gpu, {amd_link_errors});
  if (!judge.flag_if("nvlink-degraded", gpu, {nvlink_recoveries})) {
    judge.flag_if(gpu.value(nvlink_errors) >= many_link_errors ? "nvlink-degraded" : "nvlink-errors-counted", gpu,
                  {nvlink_errors});
  }
  if (!gpu.value(nvlinks_up)) return;
  const Measure quoted = gpu.shows(nvlinks_down) ? nvlinks_down : nvlinks_up;
  if (gpu.shows(mig)) return judge.flag("nvlink-unused", gpu, quoted);
  // A list that was cut off has fewer links, but none that is down.
  std::string why = gpu.shows(nvlinks_down) || judge.has_profile()
                        ? judge.shortfall(gpu, nvlinks_up, judge.expected(Expect::nvlinks), 0, "{} links up")
                        : "";
  // These models sit on a baseboard that wires every link, unless a VM was given only one of them.
  const Profile* board = profile_for(gpu.model, judge.catalog().profiles());
  const bool in_company = gpus > 1 || gpu.part.name != "0" || gpu.shows(nvlinks_up);
  if (why.empty() && !judge.has_profile() && board != nullptr && in_company && gpu.shows(nvlinks_down)) {
    why = judge.shortfall(gpu, nvlinks_up, board->find(Expect::nvlinks), 0, "{} links up");
  }
  if (!why.empty()) return judge.flag("nvlink-inactive", gpu, quoted, why);
  why = judge.shortfall(gpu, nvlink_rate, judge.expected(Expect::nvlink_gbytes), 0, "a link at {} GB/s");
  if (!why.empty()) return judge.flag("nvlink-inactive", gpu, nvlink_rate, why);
  judge.flag_if("nvlink-unused", gpu, {nvlinks_down});
}

void judge_driver_state(Judge& judge, const Reading& gpu) {
  judge.flag_if("gpu-unreadable", gpu, {unreadable});
  judge.flag_if("gpu-fan-unreadable", gpu, {fan_unreadable});
  judge.flag_if("fabric-not-ready", gpu, {fabric_not_ready});
  judge.flag_if("gpu-reset-required", gpu, {reset_required});
  if (!gpu.shows(recovery_action)) return;
  // Xid 154 reports the same value, so its rules in the catalog decide.
  const Decoder& decoder = *judge.catalog().code(CodeFamily::xid, 154).decoder;
  const auto action = static_cast<std::uint64_t>(gpu.value(recovery_action).value_or(0));
  judge.flag(decoder.decode("new", action), gpu, recovery_action);
}

void judge_count(Judge& judge, const std::vector<const Reading*>& gpus) {
  const auto hosts = judge.all(ComponentKind::host);
  const auto named = std::ranges::find_if(gpus, [](const Reading* each) { return each->shows(listed); });
  Reading host = hosts.empty() ? Reading() : *hosts.front();
  if (!host.shows(gpus_attached)) {
    const auto count = std::ranges::count_if(gpus, [](const Reading* each) { return each->shows(listed); });
    if (count < 2) return;  // as when one GPU was asked for
    host.host = (*named)->host;
    (host.facts[gpus_attached] = (*named)->facts.at(listed)).value = static_cast<double>(count);
  }
  const double count = host.value(gpus_attached).value_or(0);
  const Profile* board = gpus.empty() ? nullptr : profile_for(gpus.front()->model, judge.catalog().profiles());
  if (const Figure* wanted = judge.expected(Expect::gpus); wanted != nullptr && count < wanted->value) {
    judge.flag("gpus-missing", host, gpus_attached, fmt::format("{} of {}", count, wanted->value));
  } else if (!judge.has_profile() && board != nullptr && count == 7) {
    judge.flag("gpus-seem-missing", host, gpus_attached);
  }
}

// If every GPU shows the same heat, power limit or oddity, the cause is the chassis, and one signal is enough.
void fold_what_all_share(Judge& judge, std::size_t gpus) {
  for (const std::string_view signature : {"gpu-power-brake", "gpu-overheating", "gpu-running-hot", "gpu-slowed",
                                           "gpu-power-capped", "pcie-link-reduced", "nvlink-unused"}) {
    const auto shared =
        std::ranges::stable_partition(judge.signals, [&](const Signal& each) { return each.signature != signature; });
    if (gpus < 2 || shared.size() < gpus) continue;
    shared.front().component = {.kind = ComponentKind::gpu, .name = std::string(every_gpu)};
    shared.front().count = gpus;
    judge.signals.erase(shared.begin() + 1, shared.end());
  }
}

}  // namespace

void judge_gpus(Judge& judge) {
  const auto gpus = judge.all(ComponentKind::gpu);
  for (const Reading* gpu : gpus) {
    judge_pcie(judge, *gpu);
    judge_driver_state(judge, *gpu);
    judge_memory(judge, *gpu);
    judge_throttling(judge, *gpu);
    judge_speed(judge, *gpu);
    judge_links(judge, *gpu, gpus.size());
  }
  judge_count(judge, gpus);
  fold_what_all_share(judge, gpus.size());
  judge.index = {};
}

}  // namespace gpumend
