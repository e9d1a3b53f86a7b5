#include "agent/agent.h"
#include "cli/arguments.h"
#include "cli/check.h"
#include "health/nvml_child.h"

namespace gpumend {
namespace {

int agent_main(int argc, char** argv) {
  Program program("gpumend-agent", "Watches one node for gpumend.");
  AgentOptions options;
  CLI::App& run = program.add("run", "Follow the kernel log, and report to the controller", [&] {
    const auto done = run_agent(options);
    return done ? 0 : complain(done.error(), exit_usage);
  });
  const auto add_path = [&](const std::string& name, std::filesystem::path& path, const std::string& description) {
    return run.add_option_function<std::string>(name, [&path](const std::string& text) { path = text; }, description);
  };
  run.add_option("--server", options.server, "The controller")->type_name("URL")->required();
  add_path("--token-file", options.token_file, "The controller's enrol.token")->type_name("FILE")->required();
  run.add_option("--node", options.node, "As the scheduler names it; by default the short host name")
      ->type_name("NAME");
  add_path("--state", options.state, "For the credential and the spool; by default /var/lib/gpumend-agent")
      ->type_name("DIR");
  add_path("--root", options.root, "Find dev/kmsg, proc and the default state folder under DIR")->type_name("DIR");
  add_path("--config", options.config, "Names the checks that validate this node")->type_name("FILE");

  CheckOptions look;
  CLI::App& check = program.add("check", "Look at this node once, with no server; safe under a job",
                                [&] { return check_node(look); });
  check.add_flag("--json", look.json, "Print JSON");
  check.add_option("--profile", look.profile, "What a good node has")->type_name("NAME|FILE");
  check.footer("Exits with 0 for healthy or application, 1 for degraded, 2 for faulty and 3 for inconclusive.");
  for (CLI::App* each : {&check, &program.add("profile", "Print a profile that this good node meets",
                                              [&] { return print_profile(look); })}) {
    each->add_option("--root", look.root, "Find dev, sys and usr under DIR")->type_name("DIR");
    each->add_option("--timeout", look.timeout, "For asking the GPUs")->type_name("TIME")->capture_default_str();
  }
  std::string library;
  program.add("nvml", "The child process that asks NVML", [&] { return print_gpus(library); })
      .group("")
      ->add_option("LIBRARY", library)
      ->required();
  return program.run(argc, argv);
}

}  // namespace
}  // namespace gpumend

int main(int argc, char** argv) {
  return gpumend::guarded([&] { return gpumend::agent_main(argc, argv); });
}
