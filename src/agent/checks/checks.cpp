#include "agent/checks/checks.h"

#include <algorithm>

namespace gpumend {
namespace {

// Exit 0 passes, 1 warns and 2 fails, as Nagios plugins have it. Anything else says nothing about the node.
void run_script(Inspection& inspection) {
  const auto done = inspection.run(inspection.check.run);
  if (!done) return inspection.recorder.problem(done.error().message);
  if (!done->succeeded() && done->exit_code != 1 && done->exit_code != 2)
    return inspection.recorder.problem(done->describe());
  inspection.recorder.understood("a site's check");
  if (done->succeeded()) return;
  const std::string failure = inspection.check.signature.empty() ? "site-check-failed" : inspection.check.signature;
  const std::string said = inspection.check.name + " " + done->describe();
  Signal signal = inspection.recorder.make(done->exit_code == 1 ? "site-check-warning" : failure, {said}, said);
  if (signal.component.kind == ComponentKind::host) signal.component.name = inspection.check.name;
  inspection.recorder.add(signal);
}

// If the profile expects a kind of part and the check found none at all, no reading exists that could show it.
void flag_if_none_found(Inspection& inspection, Expect what, std::string_view signature) {
  const Findings& seen = inspection.sample.findings;
  const Profile* profile = inspection.node.profile();
  if (profile == nullptr || profile->find(what) == nullptr || !seen.sources.empty() || !seen.problems.empty()) return;
  inspection.recorder.understood("sysfs");
  inspection.recorder.add(inspection.recorder.make(signature, {"none was found"}));
}

}  // namespace

std::span<const BuiltInCheck> built_in_checks() {
  using enum ComponentKind;
  static const std::vector<BuiltInCheck> all{
      {"gpus", inspect_gpus, {gpu, driver, nvswitch}, 1min},
      {"ports", inspect_ports, {network}, 30s, 1s},
      {"pcie", inspect_pcie, {pcie}, 2min},
      {"dimms", inspect_dimms, {memory}, 2min},
      {"nvme", inspect_drives, {disk}, 10min},
      {"filesystems", inspect_filesystems, {disk}, 1min},
      {"pressure", inspect_pressure, {job}, 1min},
      {"services", inspect_services, {service}, 1min},
      {"clock", inspect_clock, {job}, 10min},
  };
  return all;
}

const BuiltInCheck* built_in(const CheckSettings& check) {
  const auto all = built_in_checks();
  const auto found = std::ranges::find(all, check.name, &BuiltInCheck::name);
  return found == all.end() || !check.run.empty() ? nullptr : &*found;
}

Sample take_sample(const NodeView& node, const CheckSettings& check, StuckProcesses& stuck_processes,
                   const std::stop_token& stop) {
  Inspection inspection(node, check, stuck_processes, stop);
  inspection.sample.ignored = check.ignore;
  const BuiltInCheck* known = built_in(check);
  try {
    (known != nullptr ? known->inspect : run_script)(inspection);
  } catch (const std::exception& error) {  // a bug in one check must not stop the others
    inspection.recorder.problem(error.what());
  }
  if (known != nullptr && known->inspect == inspect_gpus) flag_if_none_found(inspection, Expect::gpus, "gpus-missing");
  if (known != nullptr && known->inspect == inspect_ports)
    flag_if_none_found(inspection, Expect::ports, "ports-missing");
  return std::move(inspection.sample);
}

}  // namespace gpumend
