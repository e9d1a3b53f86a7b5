#include "cli/check.h"

#include "cli/terminal.h"
#include "cli/verdict.h"
#include "health/passive.h"
#include "report/report.h"
#include "wire/codec.h"

namespace gpumend {
namespace {

int with_findings(const CheckOptions& options,
                  const std::function<int(const Catalog&, std::vector<Findings>, const Profile*)>& use) {
  const auto catalog = Catalog::built_in();
  if (!catalog) return complain(catalog.error(), exit_usage);
  const auto deadline = parse_duration(options.timeout);
  if (!deadline || *deadline == 0s) return complain({"--timeout takes a time such as 30s"}, exit_usage);
  const auto profile = options.profile.empty() ? Profile() : load_profile(*catalog, options.profile);
  if (!profile) return complain(profile.error(), exit_usage);
  std::error_code error;
  const NodeView node{&*catalog, options.root.empty() ? "/" : options.root,
                      std::filesystem::read_symlink("/proc/self/exe", error), *deadline};
  if (!std::filesystem::is_directory(node.root, error))
    return complain({"--root: " + options.root + " is not a folder"}, exit_usage);
  return use(*catalog, look_at_node(node), options.profile.empty() ? nullptr : &*profile);
}

}  // namespace

int check_node(const CheckOptions& options) {
  return with_findings(options, [&](const Catalog& catalog, std::vector<Findings> seen, const Profile* profile) {
    const NodeHealth health = judge_node(catalog, std::move(seen), profile);
    wire::Json answer = assessment_json(catalog, health.assessment);
    std::vector<std::string> outcomes;
    for (const auto& [name, outcome] : health.checks) {
      answer["checks"][name] = name_of(outcome);
      outcomes.push_back(fmt::format("{} {}", name, outcome));
    }
    fmt::print("{}\n", options.json
                           ? wire::dump(answer, 2)
                           : assessment_text(catalog, health.assessment) + "\nChecks: " + join(outcomes, ", "));
    return exit_code(health.assessment.verdict);
  });
}

int print_profile(const CheckOptions& options) {
  return with_findings(options, [](const Catalog& catalog, const std::vector<Findings>& seen, const Profile*) {
    const auto text = learn_profile(catalog, seen);
    if (text) fmt::print("{}", *text);
    return text ? 0 : complain(text.error(), exit_usage);
  });
}

}  // namespace gpumend
