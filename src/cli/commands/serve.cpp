// `gpumend serve`, which runs the controller.

#include "controller/serve.h"

#include "cli/commands/commands.h"

namespace gpumend {
namespace {

struct ServeOptions {
  std::filesystem::path config;
  bool only_check = false;
};

int run_serve(const ServeOptions& options) {
  const auto file = options.config.empty() ? std::nullopt : std::optional(options.config);
  const auto done = options.only_check ? check_config(file) : serve(file);
  if (done && options.only_check) fmt::print("The configuration is valid.\n");
  return done ? 0 : complain(done.error(), exit_usage);
}

}  // namespace

void add_serve_command(Program& program) {
  const auto options = std::make_shared<ServeOptions>();
  Command command = program.add("serve", "Run the controller", [options] { return run_serve(*options); });
  command.option("--config", options->config, "Without one it only observes, on 127.0.0.1:7740").value_name("FILE");
  command.flag("--check", options->only_check, "Check the configuration and exit");
}

}  // namespace gpumend
