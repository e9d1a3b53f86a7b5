#include "detect/evidence/tools/nvidia_fields.h"

#include <algorithm>
#include <unordered_map>

namespace gpumend {
namespace {

using enum Measure;

// Each row has the names of one measure: "section/key", or a key that needs no section.
const std::unordered_map<std::string_view, Measure>& fields() {
  static const auto table = [] {
    const FieldTable rows{
        {"hwslowdown", hardware_slowdown},
        {"hwthermalslowdown", hardware_thermal_slowdown},
        {"swthermalslowdown", software_thermal_slowdown},
        {"hwpowerbrakeslowdown", power_brake},
        {"swpowercap", power_cap},
        {"linkwidth/current currentlinkwidth pcielinkwidthcurrent", pcie_width},
        {"linkwidth/max maxlinkwidth pcielinkwidthmax", pcie_width_max},
        {"pciegeneration/current currentlinkgen pcielinkgencurrent pcielinkgengpucurrent", pcie_generation},
        {"pciegeneration/max maxlinkgen pcielinkgenmax", pcie_generation_max},
        {"replayssincereset replaycounter", pcie_replays},
        {"gpucurrenttemp gputemp temperaturegpu", temperature},
        {"memorycurrenttemp memorytemp temperaturememory", memory_temperature},
        {"utilization/gpu gpuutil utilizationgpu", utilization},
        {"performancestate pstate", performance_state},
        {"clocks/sm clocks/smclock clockscurrentsm clockssm", clock},
        {"gpupowerreadings/currentpowerlimit powerreadings/powerlimit /powerlimit", power_limit},
        {"migmode/current currentmig migmodecurrent", mig},
        {"gpurecoveryaction", recovery_action},
        {"resetrequired drainandresetrecommended resetstatusresetrequired resetstatusdrainandresetrecommended",
         reset_required},
        {"fabric/state fabricstate", fabric_not_ready},
        {"volatile/dramcorrectable volatilesinglebit/total eccerrorscorrectedvolatiletotal", corrected_errors},
        {"volatile/dramuncorrectable volatiledoublebit/total eccerrorsuncorrectedvolatiletotal "
         "eccerrorsuncorrectedvolatiledram",
         uncorrected_errors},
        {"volatile/sramuncorrectable volatile/sramuncorrectablesecded eccerrorsuncorrectedvolatilesram",
         uncorrected_errors_sram},
        {"volatile/sramuncorrectableparity", uncorrected_errors_sram_parity},
        {"aggregate/dramuncorrectable aggregatedoublebit/total eccerrorsuncorrectedaggregatetotal",
         uncorrected_errors_lifetime},
        {"aggregate/sramuncorrectable aggregate/sramuncorrectablesecded", uncorrected_errors_lifetime_sram},
        {"remappedrows/pending remappedrowpending remappedrowspending", remap_pending},
        {"pendingpageblacklist pendingblacklist pendingretirement retiredpages/pending retiredpagespending "
         "channelrepairpending tpcrepairpending",
         repair_pending},
        {"remappingfailureoccurred remappedrowfailure remappedrowsfailure", remap_failed},
        {"bankremapavailabilityhistogram/none rowremapperhistogramnone", banks_without_spares},
        {"sramthresholdexceeded eccerrorsuncorrectedaggregatesramthresholdexceeded", sram_threshold_exceeded},
        {"retiredpages/singlebitecc multiplesinglebitretirement/retiredcount retiredpagessinglebitecccount "
         "retiredpagessbe",
         pages_retired_single},
        {"retiredpages/doublebitecc doublebitretirement/retiredcount retiredpagesdoublebitcount retiredpagesdbe",
         pages_retired_double},
    };
    std::unordered_map<std::string_view, Measure> all;
    for (const auto& [names, measure] : rows) {
      for (const std::string_view name : split(names, ' ')) all[name] = measure;
    }
    return all;
  }();
  return table;
}

std::optional<double> to_value(Measure measure, std::string_view text) {
  const std::string word = squeezed(text);
  if (measure == recovery_action) {
    constexpr auto actions = words("none", "reset", "reboot", "drainp2p", "drainandreset", "recoverimexdomain");
    const auto* found = std::ranges::find(actions, word);
    return found == actions.end() ? std::nullopt : std::optional(static_cast<double>(found - actions.begin()));
  }
  if (word == "active" || word == "yes" || word == "enabled" || word == "inprogress" || word == "notstarted") return 1;
  if (word == "notactive" || word == "no" || word == "disabled" || word == "completed") return 0;
  if (measure == performance_state) consume(text, "P");
  // The counters of throttling have the same names as the current reasons, but cover the driver's whole life.
  return intermittent(measure) ? std::nullopt : leading_number(text);
}

bool take_identity(Reading& gpu, std::string_view key, std::string_view value) {
  std::string* text = nullptr;
  if (key == "productname" || key == "name" || key == "gpuname") text = &gpu.model;
  if (key == "gpuuuid" || key == "uuid") text = &gpu.part.uuid;
  if (key == "serialnumber" || key == "serial" || key == "gpuserial") text = &gpu.part.serial;
  if (key == "index") text = &gpu.part.name;
  if (key == "busid" || key == "pcibusid" || key == "gpubusid") {
    if (const auto pci = to_pci(value)) gpu.part.pci = pci;
    return true;
  }
  // Processes and MIG devices come later, and have names and indexes of their own.
  if (text != nullptr && text->empty() && !value.starts_with('[') && value != "N/A") *text = value;
  return text != nullptr;
}

}  // namespace

void take_throttle_reasons(Reading& gpu, std::uint64_t bits, const Line& line, const Recorder& recorder) {
  for (const auto& [bit, measure] : {std::pair{0x4U, power_cap},
                                     {0x8U, hardware_slowdown},
                                     {0x20U, software_thermal_slowdown},
                                     {0x40U, hardware_thermal_slowdown},
                                     {0x80U, power_brake}}) {
    recorder.set(gpu, measure, (bits & bit) != 0 ? 1 : 0, line);
  }
}

bool take_nvidia_field(Reading& gpu, std::string_view section, std::string_view key, std::string_view value,
                       const Line& line, Recorder& recorder) {
  if (key == "driverversion" && leading_number(value)) recorder.findings().driver_version = printable(value, 32);
  if (contains(value, "GPU is lost")) recorder.set(gpu, lost, 1, line);
  if (contains(value, "GPU requires reset")) recorder.set(gpu, reset_required, 1, line);
  const bool of_the_gpu = section.empty() || section == "gpu" || (key != "name" && key != "index" && key != "uuid");
  if (of_the_gpu && take_identity(gpu, key, value)) return true;
  for (const std::string_view prefix : {"clocksthrottlereason", "clockseventreason"}) {
    if (!consume(key, prefix)) continue;
    if (key == "sactive") {
      if (const auto bits = to_unsigned(value)) take_throttle_reasons(gpu, *bits, line, recorder);
      return true;
    }
    if (section.empty()) consume(key, "s");  // CSV has the plural
  }
  if (section == "fabric" && key == "status" && !value.empty() && value != "Success" && value != "N/A" &&
      !std::string_view("Success").starts_with(value) && !std::string_view("N/A").starts_with(value)) {
    recorder.set(gpu, fabric_not_ready, 1, line);
  }
  if (key == "unrepairablememory" && value == "Yes") recorder.set(gpu, Measure::unrepairable, 1, line);
  auto found = fields().find(fmt::format("{}/{}", section, key));
  if (found == fields().end()) found = fields().find(key);
  if (found == fields().end()) return false;
  const Measure measure = found->second;
  if (contains(value, "Unknown Error") || contains(value, "ERR!")) {
    if (measure == temperature || measure == clock || measure == performance_state)
      recorder.set(gpu, unreadable, 1, line);
  } else if (const auto number = to_value(measure, value)) {
    // Several flags share these two measures, so a clear flag must not hide one that is set.
    const bool shared = measure == repair_pending || measure == reset_required;
    if (!shared || !gpu.shows(measure)) recorder.set(gpu, measure, number, line);
  }
  return true;
}

std::string enter_section(std::string_view outer, const std::string& heading) {
  for (const std::string_view counters : {"volatile", "aggregate"}) {
    if (outer.starts_with(counters) && (heading == "singlebit" || heading == "doublebit"))
      return std::string(counters) + heading;
  }
  return heading;
}

void note_gpus_attached(std::string_view count, const Line& line, Recorder& recorder) {
  Reading host = blank(ComponentKind::host);
  recorder.set(host, gpus_attached, leading_number(count), line);
  recorder.keep(host);
}

}  // namespace gpumend
