// The operating system: its memory and process ids, its services and its clock.

#include <algorithm>

#include "agent/checks/checks.h"

namespace gpumend {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view fabric_manager = "nvidia-fabricmanager";

// The number that follows `label`.
std::optional<double> number_after(std::string_view text, std::string_view label) {
  const auto at = text.find(label);
  return at == std::string_view::npos ? std::nullopt : leading_number(trim(text.substr(at + label.size())));
}

// Of the "Key=value" lines that systemd's tools print.
std::string_view property(std::string_view text, std::string_view key) {
  for (std::string_view line : split(text, '\n')) {
    if (consume(line, key) && consume(line, "=")) return trim(line);
  }
  return {};
}

bool runs_systemd(const NodeView& node) { return present(node.root / "run/systemd/system"); }

void judge_unit(Inspection& inspection, const std::string& unit, std::string_view said) {
  const bool needed = std::ranges::count(inspection.check.needed, unit) > 0;
  const std::string_view load = property(said, "LoadState");
  const std::string_view state = property(said, "ActiveState");
  constexpr auto states =
      words("active", "reloading", "refreshing", "inactive", "failed", "activating", "deactivating", "maintenance");
  if (load.empty() || std::ranges::count(states, state) == 0)
    return inspection.recorder.problem("systemctl gave no state of " + unit);
  // In a container, or on the host of a virtual machine, Fabric Manager does not run as a local unit.
  if (load != "loaded" && !needed) return;
  if (load == "not-found") return inspection.recorder.problem("systemd has no unit named " + unit);
  inspection.recorder.understood("systemd");
  const Component part{.kind = ComponentKind::service, .name = unit};
  if (const auto restarts = leading_number(property(said, "NRestarts")))
    inspection.sample.gauges.push_back({"service_restarts", part, *restarts});
  if (state == "active" || state == "reloading" || state == "refreshing") return;
  const std::string detail = fmt::format("it is {} ({})", state, property(said, "SubState"));
  inspection.recorder.add(unit.starts_with(fabric_manager) ? "fabric-manager-down" : "service-down", part,
                          {unit + ": " + detail}, detail);
}

}  // namespace

void inspect_pressure(Inspection& inspection) {
  const fs::path proc = inspection.node.root / "proc";
  if (!present(proc / "meminfo")) return;
  inspection.recorder.understood("proc");
  const std::string memory = value_of(proc / "meminfo");
  const auto total = number_after(memory, "MemTotal:");
  const auto available = number_after(memory, "MemAvailable:");
  if (total && available && *total > 0) {
    inspection.sample.gauges.push_back({"memory_used_percent", {}, 100 * (1 - (*available / *total))});
  } else {
    inspection.recorder.problem((proc / "meminfo").string() + " does not say how much is available");
  }
  // Many kernels do not measure stalls.
  if (const auto stalled = number_after(value_of(proc / "pressure/memory"), "full avg10="))
    inspection.sample.gauges.push_back({"memory_stalled_percent", {}, *stalled});

  const auto threads = number_after(value_of(proc / "loadavg"), "/");
  const double ids = leading_number(value_of(proc / "sys/kernel/pid_max")).value_or(0);
  const double most = std::min(ids, leading_number(value_of(proc / "sys/kernel/threads-max")).value_or(ids));
  if (!threads || most <= 0)
    return inspection.recorder.problem(proc.string() + " does not say how many process ids are in use");
  inspection.sample.gauges.push_back({"pids_used_percent", {}, 100 * *threads / most});
}

void inspect_services(Inspection& inspection) {
  std::vector<std::string> units = inspection.check.needed;
  if (!runs_systemd(inspection.node)) {
    if (!units.empty()) inspection.recorder.problem("systemd is not running, so its units cannot be asked for");
    return;
  }
  const bool named =
      std::ranges::any_of(units, [](const std::string& each) { return each.starts_with(fabric_manager); });
  if (!named && has_device(inspection.node, "0x10de", "0x0680")) units.emplace_back(fabric_manager);  // an NVSwitch
  if (units.empty()) return;
  std::vector<std::string> command{"systemctl", "show", "--property=LoadState,ActiveState,SubState,NRestarts"};
  command.insert(command.end(), units.begin(), units.end());
  const auto tool = inspection.run_tool(std::move(command));
  if (!tool) return inspection.recorder.problem(tool.error().message);
  if (!tool->succeeded()) return inspection.recorder.problem("systemctl " + tool->describe());
  // systemctl prints a paragraph for each unit, in the order in which they were named.
  std::string_view rest = tool->output;
  for (const std::string& unit : units) {
    const std::string_view said = rest.substr(0, rest.find("\n\n"));
    rest.remove_prefix(std::min(rest.size(), said.size() + 2));
    judge_unit(inspection, unit, said);
  }
}

void inspect_clock(Inspection& inspection) {
  if (!runs_systemd(inspection.node)) return;
  const auto tool = inspection.run_tool({"timedatectl", "show"});
  if (!tool) return inspection.recorder.problem(tool.error().message);
  const std::string_view synchronised = property(tool->output, "NTPSynchronized");
  if (synchronised != "yes" && synchronised != "no")
    return inspection.recorder.problem("timedatectl did not say whether the clock is synchronised: it " +
                                       tool->describe());
  // A virtual machine may take its time from its host.
  if (synchronised == "no" && property(tool->output, "NTP") != "yes")
    return inspection.recorder.remark("no time service is enabled");
  inspection.recorder.understood("systemd");
  if (synchronised == "no")
    inspection.recorder.add(inspection.recorder.make("clock-unsynchronised", {"NTPSynchronized=no"}));
}

std::vector<Part> host_parts(const NodeView& node) {
  const auto read = [&](const char* file) { return printable(value_of(node.root / file), 80); };
  std::vector<Part> parts{
      {{.kind = ComponentKind::chassis, .serial = read("sys/class/dmi/id/board_serial"), .name = "the board"},
       read("sys/class/dmi/id/product_name"),
       read("sys/class/dmi/id/bios_version")},
      {{.kind = ComponentKind::driver, .name = "the kernel"}, "", read("proc/sys/kernel/osrelease")}};
  std::erase_if(parts, [](const Part& each) { return each.version.empty() && each.component.serial.empty(); });
  return parts;
}

}  // namespace gpumend
