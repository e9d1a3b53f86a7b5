#include "simulation/replay/candidate.h"

#include "policy/reader.h"
#include "simulation/replay/shipped.h"

namespace gpumend::replay {
namespace {

// Returns nothing for {}, or for a controller's configuration that has no policy section.
std::optional<yaml::Value> section_of(const yaml::Value& top, std::vector<std::string>& unused) {
  auto section = top.find("policy");
  const auto has = [&](std::string_view key) { return top.find(key).has_value(); };
  const bool is_configuration = std::ranges::any_of(words("listen", "data", "scheduler", "actions"), has);
  if (!section && !is_configuration && !top.entries().empty()) return top;
  for (const auto& [key, value] : top.entries()) {
    // A policy's key outside the section would otherwise be ignored silently.
    if (is_policy_key(key)) value.reject("this belongs under 'policy'");
    if (key != "policy") unused.push_back(printable(key, 60));
  }
  return section;
}

void note_unused(const yaml::Value& section, std::vector<std::string>& unused) {
  for (const std::string_view key : words("burn_in", "idle_tests", "lemon")) {
    if (section.find(key)) unused.push_back(fmt::format("policy.{}", key));
  }
}

}  // namespace

Candidate oracle() {
  Candidate made{.name = std::string(oracle_name), .policy = {.mode = Mode::automatic}, .knows_cures = true};
  made.policy.validation.enabled = false;
  return made;
}

std::vector<TextFile> shipped_policies() {
  std::vector<TextFile> files;
  for (TextFile& file : replay_files()) {
    std::string_view name = file.name;
    if (consume(name, "replay/policies/")) files.push_back({std::string(name.substr(0, name.find('.'))), file.text});
  }
  return files;
}

Result<Candidate> read_candidate(const Catalog& catalog, const TextFile& file, std::span<const TextFile> changes,
                                 const Inventory* inventory) {
  Candidate candidate{file.name};
  std::vector<std::string> unused;
  std::optional<yaml::Value> section;
  const auto take = [&](const yaml::Value& each) {
    read_policy(each, catalog, PolicyUse::replay, candidate.policy);
    note_unused(each, unused);
  };
  Result<> read = yaml::read(file, [&](const yaml::Value& top) {
    section = section_of(top, unused);
    if (section) take(*section);
  });
  for (const TextFile& change : changes) {
    read = read.and_then([&] {
      return yaml::read(change, [&](const yaml::Value& top) {
        if (const auto each = top.find("overrides")) each->reject("these can only be given in a policy's file");
        take(top);
      });
    });
  }
  if (!read) return failure(read);
  if (!section) candidate.notes.push_back(fmt::format("{} has no policy, so the default one is replayed", file.name));
  read = yaml::attempt([&] {
    if (!section) return;
    candidate.overrides = read_overrides(*section, catalog, PolicyUse::replay, candidate.policy, inventory);
    if (!candidate.overrides.empty() && inventory == nullptr)
      section->at("overrides").reject("these need --inventory, to tell which nodes they are for");
  });
  if (!read) return failure(read);
  const auto observes = [](const PolicyOverride& each) { return each.policy.mode == Mode::observe; };
  if (candidate.policy.mode == Mode::observe || std::ranges::any_of(candidate.overrides, observes))
    return fail("{}: the mode observe repairs nothing, so there is nothing to replay; try another mode", file.name);
  if (!unused.empty())
    candidate.notes.push_back(fmt::format("{}: a replay does not use {}", file.name, join(unused, ", ")));
  return candidate;
}

}  // namespace gpumend::replay
