#include "agent/checks/checks.h"

#include <algorithm>

namespace gpumend {
namespace {

// Exit 0 passes, 1 warns and 2 fails, as Nagios plugins have it. Anything else says nothing about the node.
void run_script(Look& look) {
  const auto done = look.run(look.check.run);
  if (!done) return look.recorder.problem(done.error().message);
  if (!done->succeeded() && done->exit_code != 1 && done->exit_code != 2)
    return look.recorder.problem(done->describe());
  look.recorder.understood("a site's check");
  if (done->succeeded()) return;
  const std::string failure = look.check.signature.empty() ? "site-check-failed" : look.check.signature;
  const std::string said = look.check.name + " " + done->describe();
  Signal signal = look.recorder.make(done->exit_code == 1 ? "site-check-warning" : failure, {said}, said);
  if (signal.component.kind == ComponentKind::host) signal.component.name = look.check.name;
  look.recorder.add(signal);
}

// Nothing else would miss a kind of part of which none is left.
void miss_all(Look& look, Expect what, std::string_view signature) {
  const Findings& seen = look.sample.findings;
  const Profile* profile = look.node.profile();
  if (profile == nullptr || profile->find(what) == nullptr || !seen.sources.empty() || !seen.problems.empty()) return;
  look.recorder.understood("sysfs");
  look.recorder.add(look.recorder.make(signature, {"none was found"}));
}

}  // namespace

std::span<const BuiltInCheck> built_in_checks() {
  using enum ComponentKind;
  static const std::vector<BuiltInCheck> all{
      {"gpus", look_at_gpus, {gpu, driver, nvswitch}, 1min},
      {"ports", look_at_ports, {network}, 30s, 1s},
      {"pcie", look_at_pcie, {pcie}, 2min},
      {"dimms", look_at_dimms, {memory}, 2min},
      {"nvme", look_at_drives, {disk}, 10min},
      {"filesystems", look_at_filesystems, {disk}, 1min},
      {"pressure", look_at_pressure, {job}, 1min},
      {"services", look_at_services, {service}, 1min},
      {"clock", look_at_clock, {job}, 10min},
  };
  return all;
}

const BuiltInCheck* built_in(const CheckSettings& check) {
  const auto all = built_in_checks();
  const auto found = std::ranges::find(all, check.name, &BuiltInCheck::name);
  return found == all.end() || !check.run.empty() ? nullptr : &*found;
}

Sample take_sample(const NodeView& node, const CheckSettings& check, Stragglers& stragglers,
                   const std::stop_token& stop) {
  Look look(node, check, stragglers, stop);
  look.sample.ignored = check.ignore;
  const BuiltInCheck* known = built_in(check);
  try {
    (known != nullptr ? known->look : run_script)(look);
  } catch (const std::exception& error) {  // a check's own bug must not end the watch
    look.recorder.problem(error.what());
  }
  if (known != nullptr && known->look == look_at_gpus) miss_all(look, Expect::gpus, "gpus-missing");
  if (known != nullptr && known->look == look_at_ports) miss_all(look, Expect::ports, "ports-missing");
  return std::move(look.sample);
}

}  // namespace gpumend
