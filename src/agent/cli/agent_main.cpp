#include "agent/agent.h"
#include "agent/checks/checks.h"
#include "agent/checks/nvml_child.h"
#include "agent/cli/check.h"
#include "agent/cli/hook.h"
#include "platform/log.h"
#include "terminal/arguments.h"

namespace gpumend {
namespace {

int agent_main(int argc, char** argv) {
  // These must start quickly and stay small, so they do without the parser.
  const std::span words(argv, static_cast<std::size_t>(argc));
  const std::string_view first = argc > 1 ? words[1] : "";
  if (first == "hook") return run_hook(words.subspan(2));
  if (first == "nvml" && argc == 3) return print_gpus(words[2]);
  if (first == "room") return print_room(std::vector<std::string>(words.begin() + 2, words.end()));

  Program program("gpumend-agent", GPUMEND_VERSION, "Watches one node for gpumend.");
  AgentOptions options;
  Command run = program.add("run", "Watch this node, and report to the controller", [&] {
    const auto done = run_agent(options);
    return done ? 0 : complain(done.error(), exit_usage);
  });
  run.option("--server", options.servers, "The controller, or several with commas between")
      .value_name("URL")
      .one_value_each()
      .required();
  run.option("--ca-file", options.ca_file, "Who signed its certificate, if the system does not know them")
      .value_name("FILE");
  run.option("--server-name", options.server_name, "The name on its certificate, if that is not the URL's")
      .value_name("NAME");
  run.option("--token-file", options.token_file, "The controller's enrol.token").value_name("FILE").required();
  run.option("--node", options.node, "As the scheduler names it; by default the short host name").value_name("NAME");
  run.option("--state", options.state, "For the credential and the spool; by default /var/lib/gpumend-agent")
      .value_name("DIR");
  run.option("--root", options.root, "Find dev, etc, proc, sys, usr and the default state folder under DIR")
      .value_name("DIR");
  run.option("--config", options.config, "Checks, tests and the profile").value_name("FILE");

  run.option(
         "--log-format",
         [](const std::string& word) { set_log_format(word == "json" ? LogFormat::json : LogFormat::text); },
         "By default text")
      .one_of({"text", "json"});

  CheckOptions look;
  Command check = program.add("check", "Look at this node once, with no server; safe under a job",
                              [&] { return check_node(look); });
  check.flag("--json", look.json, "Print JSON");
  check.option("--profile", look.profile, "What a good node has").value_name("NAME|FILE");
  check.footer("Exits with 0 for healthy or application, 1 for degraded, 2 for faulty and 3 for inconclusive.");
  Command profile =
      program.add("profile", "Print a profile that this good node meets", [&] { return print_profile(look); });
  for (Command* each : {&check, &profile}) {
    each->option("--suite", look.suite, "Also load the node: quick, standard or burn-in. Not under a job")
        .value_name("NAME");
    each->option("--root", look.root, "Find dev, etc, proc, sys and usr under DIR").value_name("DIR");
    each->option("--config", look.config, "The agent's configuration").value_name("FILE");
    each->option("--timeout", look.timeout, "For each program that a check runs; by default 30s").value_name("TIME");
  }
  program.add("hook", "Answer Slurm's prolog, epilog or health check", [] { return run_hook({}); });
  program.add_manuals();
  return program.run(argc, argv);
}

}  // namespace
}  // namespace gpumend

int main(int argc, char** argv) {
  return gpumend::guarded([&] { return gpumend::agent_main(argc, argv); });
}
