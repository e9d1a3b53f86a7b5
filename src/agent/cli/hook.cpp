#include "agent/cli/hook.h"

#include <cstdlib>

#include "agent/hook.h"
#include "base/text.h"
#include "codec/slurm/output.h"
#include "platform/process.h"
#include "terminal/terminal.h"
#include "terminal/verdict.h"

namespace gpumend {
namespace {

constexpr std::string_view usage = R"(Answers Slurm from the running agent's last verdict
Usage: gpumend-agent hook [OPTIONS] [prolog|epilog|health-check]

Without a word it is what SLURM_SCRIPT_CONTEXT says, or else a prolog.

Options:
  --state DIR      The agent's; by default /var/lib/gpumend-agent
  --root DIR       As the agent was given it
  --scontrol FILE  With which health-check drains the node while the controller is away

Exits with 2 if the node must take no job, and otherwise with 0: a warning fails no job, nor does a missing verdict.
)";

enum class Moment : std::uint8_t { prolog, epilog, health_check };
constexpr auto names_of(Moment) { return words("prolog", "epilog", "health-check"); }

std::string_view variable(const char* name) {
  const char* value = ::secure_getenv(name);
  return value != nullptr ? value : "";
}

struct HookOptions {
  Moment moment = variable("SLURM_SCRIPT_CONTEXT").starts_with("epilog") ? Moment::epilog : Moment::prolog;
  std::map<std::string_view, std::string> values{{"--state", ""}, {"--root", "/"}, {"--scontrol", "scontrol"}};
  bool help = false;
};

Result<HookOptions> parse(std::span<char*> arguments) {
  HookOptions options;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view word = arguments[i];
    const auto option = options.values.find(word.substr(0, word.find('=')));
    if (word == "--help" || word == "-h") {
      options.help = true;
    } else if (const auto moment = from_name<Moment>(word)) {
      options.moment = *moment;
    } else if (option == options.values.end()) {
      return fail("'{}' is not known; {}", printable(word, 60),
                  word.starts_with('-') ? "see --help" : suggestion(word, names_of(Moment{})));
    } else if (word != option->first) {
      option->second = word.substr(option->first.size() + 1);
    } else if (++i < arguments.size()) {
      option->second = arguments[i];
    } else {
      return fail("{} needs a value", word);
    }
  }
  return options;
}

// Slurm ignores the exit code of its HealthCheckProgram, so the hook drains the node. It leaves an existing drain
// alone.
Result<> drain(const std::string& scontrol, const std::filesystem::path& folder, const std::string& why) {
  const auto node = NodeName::parse(variable("SLURMD_NODENAME"));
  if (!node) return fail("SLURMD_NODENAME names no node");
  const auto call = [&](std::vector<std::string> words) {
    words.insert(words.begin(), scontrol);
    return output_of({.arguments = std::move(words), .timeout = 20s, .environment = {"SCONTROL_*"}});
  };
  const auto status = call({"--all", "show", "node", node->str()}).and_then([&](const std::string& text) {
    return parse_slurm_node(text, *node);
  });
  if (!status) return failure(status);
  if (status->cordoned) return {};
  note_refusal(folder);
  return call({"update", "nodename=" + node->str(), "state=drain",
               fmt::format("reason={}{}", hook_reason, printable(why, 200))})
      .map(discard);
}

}  // namespace

int run_hook(std::span<char*> arguments) {
  const auto options = parse(arguments);
  if (!options) return complain(options.error(), exit_usage);
  if (options->help) {
    fmt::print("{}", usage);
    return 0;
  }
  const std::filesystem::path root = options->values.at("--root");
  const std::string& state = options->values.at("--state");
  const std::filesystem::path folder = state.empty() ? default_state_folder(root) : std::filesystem::path(state);
  if (options->moment == Moment::prolog && !stop_test_for_job(folder))
    fmt::print("warning: a test has not yet let go of the node\n");

  const auto cached = read_verdict(folder, root);
  if (!cached) {
    fmt::print("unknown: {}\n", printable(cached.error().message));
    return 0;
  }
  const auto& [standing, verdict, summary] = cached->verdict;
  // If a job reaches a node that gpumend has drained, a person sent it there or it was there already.
  const bool for_a_job = !variable("SLURM_JOB_ID").empty();
  const bool refuses =
      verdict == Verdict::faulty && (standing == Standing::leaving || (standing == Standing::cordoned && !for_a_job));
  fmt::print(
      "{}{}{}{}\n", verdict, summary.empty() ? "" : ": ", summary,
      verdict == Verdict::faulty && !refuses ? fmt::format(". The node is {}, so no job is refused", standing) : "");
  if (!refuses) return 0;
  if (options->moment != Moment::health_check) {
    if (for_a_job) note_refusal(folder);
  } else if (const auto drained =
                 cached->unacknowledged ? drain(options->values.at("--scontrol"), folder, summary) : Result<>();
             !drained) {
    complain({"cannot drain the node: " + drained.error().message}, 0);
  }
  return exit_code(verdict);
}

}  // namespace gpumend
