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

  Program program("gpumend-agent", "Watches one node for gpumend.");
  AgentOptions options;
  CLI::App& run = program.add("run", "Watch this node, and report to the controller", [&] {
    const auto done = run_agent(options);
    return done ? 0 : complain(done.error(), exit_usage);
  });
  const auto add_path = [&](const std::string& name, std::filesystem::path& path, const std::string& description) {
    return run.add_option_function<std::string>(name, [&path](const std::string& text) { path = text; }, description);
  };
  run.add_option("--server", options.servers, "The controller, or several with commas between")
      ->type_name("URL")
      ->allow_extra_args(false)
      ->required();
  add_path("--ca-file", options.ca_file, "Who signed its certificate, if the system does not know them")
      ->type_name("FILE");
  run.add_option("--server-name", options.server_name, "The name on its certificate, if that is not the URL's")
      ->type_name("NAME");
  add_path("--token-file", options.token_file, "The controller's enrol.token")->type_name("FILE")->required();
  run.add_option("--node", options.node, "As the scheduler names it; by default the short host name")
      ->type_name("NAME");
  add_path("--state", options.state, "For the credential and the spool; by default /var/lib/gpumend-agent")
      ->type_name("DIR");
  add_path("--root", options.root, "Find dev, etc, proc, sys, usr and the default state folder under DIR")
      ->type_name("DIR");
  add_path("--config", options.config, "Checks, tests and the profile")->type_name("FILE");

  run.add_option_function<std::string>(
         "--log-format",
         [](const std::string& word) { set_log_format(word == "json" ? LogFormat::json : LogFormat::text); },
         "By default text")
      ->check(CLI::IsMember({"text", "json"}));

  CheckOptions look;
  CLI::App& check = program.add("check", "Look at this node once, with no server; safe under a job",
                                [&] { return check_node(look); });
  check.add_flag("--json", look.json, "Print JSON");
  check.add_option("--profile", look.profile, "What a good node has")->type_name("NAME|FILE");
  check.footer("Exits with 0 for healthy or application, 1 for degraded, 2 for faulty and 3 for inconclusive.");
  for (CLI::App* each : {&check, &program.add("profile", "Print a profile that this good node meets",
                                              [&] { return print_profile(look); })}) {
    each->add_option("--suite", look.suite, "Also load the node: quick, standard or burn-in. Not under a job")
        ->type_name("NAME");
    each->add_option("--root", look.root, "Find dev, etc, proc, sys and usr under DIR")->type_name("DIR");
    each->add_option("--config", look.config, "The agent's configuration")->type_name("FILE");
    each->add_option("--timeout", look.timeout, "For each program that a check runs; by default 30s")
        ->type_name("TIME");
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
