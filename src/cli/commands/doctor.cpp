// `gpumend doctor`, which tries the configuration's drivers and permissions.

#include "controller/doctor/doctor.h"

#include "cli/commands/commands.h"
#include "codec/codec.h"
#include "inventory/csv.h"
#include "terminal/terminal.h"

namespace gpumend {
namespace {

struct DoctorOptions {
  std::filesystem::path config;
  std::vector<std::string> nodes;  // host lists
  bool json = false;
};

int run_doctor(const DoctorOptions& options) {
  const auto examine = [&](const std::vector<NodeName>& only) { return examine_site(options.config, only); };
  const auto checks =
      (options.nodes.empty() ? std::vector<NodeName>() : expand_hosts(join(options.nodes, ","))).and_then(examine);
  if (!checks) return complain(checks.error(), exit_usage);
  codec::Json items = codec::Json::array();
  std::size_t failed = 0;
  std::size_t warnings = 0;
  for (const DoctorCheck& check : *checks) {
    const std::string text = printable(check.found ? *check.found : check.found.error().message);
    failed += check.found ? 0U : 1U;
    const bool warning = check.found && check.warning;
    warnings += warning ? 1U : 0U;
    items.push_back(
        {{"subject", check.subject}, {"ok", check.found.has_value()}, {"warning", warning}, {"detail", text}});
    const std::string_view outcome = !check.found ? "FAILED" : warning ? "WARN" : "ok";
    if (!options.json) fmt::print("{:6} {}: {}\n", outcome, printable(check.subject), text);
  }
  if (options.json) {
    fmt::print("{}\n", codec::dump(items, 2));
  } else {
    fmt::print("{} of {} failed{}. Nothing was changed.\n", failed, counted(checks->size(), "trial"),
               warnings == 0 ? "" : ", with " + counted(warnings, "warning"));
  }
  return failed == 0 ? 0 : exit_refused;
}

}  // namespace

void add_doctor_command(Program& program) {
  const auto options = std::make_shared<DoctorOptions>();
  Command command = program.add("doctor", "Try every configured driver and permission, and change nothing",
                                [options] { return run_doctor(*options); });
  command.option("--config", options->config, "The controller's. Run this where, and as whom, it runs")
      .value_name("FILE")
      .required();
  command.option("NODES", options->nodes, "Try only the BMCs and hypervisors of these");
  command.flag("--json", options->json, "Print JSON");
  command.footer("Exits with 0 if all went well, 1 if anything failed, and 3 if the configuration is wrong.");
}

}  // namespace gpumend
