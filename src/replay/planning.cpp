// From what was asked for to worlds, fleets and policies that are ready to run.

#include <algorithm>
#include <filesystem>

#include "diagnosis/root_cause.h"
#include "replay/study.h"

namespace gpumend::replay {
namespace {

constexpr std::size_t most_swept = 50;

struct Change {
  std::string key;  // starts with "world." or "policy."
  std::vector<std::string> values;
};

std::string full_key(std::string_view key) {
  const std::map<std::string_view, std::string_view> short_names{{"waitdeadline", "policy.wait_for_idle.deadline"},
                                                                 {"checkpointinterval", "world.jobs.checkpoint_every"},
                                                                 {"concurrency", "policy.limits.concurrent_repairs"},
                                                                 {"spares", "world.fleet.spares"}};
  if (const auto known = short_names.find(squeezed(key)); known != short_names.end()) return std::string(known->second);
  if (key.starts_with("world.") || key.starts_with("policy.")) return std::string(key);
  return fmt::format("world.{}", key);
}

// Commas part the values, except inside the brackets of a list.
Result<Change> parse_change(std::string_view text, std::string_view option) {
  const auto equals = text.find('=');
  const std::string_view key = trim(text.substr(0, equals));
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789._-";
  if (equals == std::string_view::npos || key.empty() || key.find_first_not_of(allowed) != std::string_view::npos) {
    return fail("{}: '{}' is not KEY=VALUE, such as takes.ticket=72h or policy.cooldown=1h", option,
                printable(text, 60));
  }
  Change change{full_key(key), {""}};
  int depth = 0;
  for (const char c : printable(text.substr(equals + 1))) {
    depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
    if (c == ',' && depth == 0) {
      change.values.emplace_back();
    } else {
      change.values.back() += c;
    }
  }
  for (std::string& value : change.values) {
    value = trim(value);
    if (value.empty()) return fail("{} {}: a value is missing", option, key);
  }
  return change;
}

// What has been changed on top of the files, as small files of their own.
struct Changes {
  std::vector<TextFile> world;
  std::vector<TextFile> policy;

  void add(std::string_view option, const std::string& key, const std::string& value) {
    const std::vector<std::string_view> path = split(key, '.');
    std::string text;
    for (std::size_t i = 1; i < path.size(); ++i) text += fmt::format("{{\"{}\": ", path[i]);
    text += value + std::string(path.size() - 1, '}');
    (path.front() == "world" ? world : policy).push_back({std::string(option), text});
  }
};

// The site's own nodes, the trace's, and as many more as make up the number.
Result<Inventory> make_fleet(const Request& request, const Trace* trace, std::size_t size, std::uint64_t gpus) {
  Inventory fleet = request.inventory.value_or(Inventory());
  std::erase_if(fleet, [](const auto& each) { return each.second.spare || each.second.gpus == 0; });
  for (const TracedFault& fault : trace != nullptr ? std::span(trace->faults) : std::span<const TracedFault>()) {
    if (request.inventory && !fleet.contains(fault.node))
      return fail("the trace's node {} is not among the inventory's nodes with GPUs", fault.node.str());
    fleet.try_emplace(fault.node, Placement{fault.node});
  }
  if (size > 0 && fleet.size() > size) {
    return fail("the {} names {} nodes, and the fleet is to have {}", request.inventory ? "inventory" : "trace",
                fleet.size(), size);
  }
  for (std::size_t number = 1; fleet.size() < std::max<std::size_t>(size, 1); ++number) {
    const NodeName name = NodeName::parse(fmt::format("node{}", number)).value();
    fleet.try_emplace(name, Placement{name});
  }
  for (auto& [name, place] : fleet) {
    place.gpus = gpus;
    place.hypervisor.reset();
  }
  return fleet;
}

class Planner {
 public:
  Planner(const Catalog& catalog, const Request& request) : catalog_(catalog), request_(request) {}

  Result<Study> plan() {
    Changes changes;
    for (const std::string& text : request_.changes) {
      const auto change = parse_change(text, "--set");
      if (!change) return failure(change);
      if (change->values.size() > 1) return fail("--set takes one value; --sweep takes several");
      changes.add("--set", change->key, change->values.front());
      study_.changes.push_back(change->key + "=" + change->values.front());
    }
    const auto sweep = request_.sweep.empty() ? Change() : parse_change(request_.sweep, "--sweep");
    if (!sweep) return failure(sweep);
    if (sweep->values.size() > most_swept) return fail("--sweep takes up to {} values", most_swept);
    study_.swept = sweep->key;

    Result<> done =
        choose_policies().and_then([&] { return take_trace(); }).and_then([&] { return add_trial("", changes); });
    for (const std::string& value : sweep->values) {
      Changes more = changes;
      more.add("--sweep", sweep->key, value);
      if (done) done = add_trial(value, more);
    }
    if (!done) return failure(done);
    write_notes();
    return std::move(study_);
  }

 private:
  Result<> choose_policies() {
    files_ = shipped_policies();
    std::vector<std::string> taken{std::string(oracle_name)};
    std::ranges::transform(files_, std::back_inserter(taken), &TextFile::name);
    const std::vector<std::string_view> shipped(taken.begin(), taken.end());
    for (const std::string& name : request_.only) {
      if (std::ranges::count(shipped, name) == 0)
        return fail("--only: '{}' is not a shipped policy; {}", printable(name, 60), suggestion(name, shipped));
    }
    std::erase_if(files_, [&](const TextFile& each) { return !wanted(each.name); });
    std::ranges::transform(files_, std::back_inserter(names_), &TextFile::name);
    for (const TextFile& file : request_.policies) {
      std::string name = printable(std::filesystem::path(file.name).stem().string());
      if (std::ranges::count(taken, name) > 0) name = printable(file.name);
      if (std::ranges::count(taken, name) > 0) return fail("--policy: there is already a policy named {}", name);
      taken.push_back(name);
      names_.push_back(name);
      files_.push_back(file);
    }
    return {};
  }

  [[nodiscard]] bool wanted(std::string_view name) const {
    return request_.only.empty() || std::ranges::count(request_.only, name) > 0;
  }

  Result<> take_trace() {
    const auto descriptions = Descriptions::read(catalog_, request_.descriptions);
    if (!descriptions) return failure(descriptions);
    if (!request_.trace) return {};
    auto trace = read_trace(*request_.trace, *descriptions);
    if (!trace) return failure(trace);
    if (trace->faults.empty()) return fail("{}: it has no faults to replay", trace->source);
    if (request_.span && *request_.span < trace->faults.back().start)
      return fail("--span: the trace's last fault starts after {}", format_duration(trace->faults.back().start));
    trace->span = request_.span.value_or(std::max<Duration>(trace->span, 24h));
    trace_ = std::make_shared<const Trace>(std::move(*trace));
    return {};
  }

  Result<Scene> make_scene(const Changes& changes) const {
    const auto world = read_world(request_.world, changes.world);
    if (!world) return failure(world);
    const std::size_t size = !trace_                                  ? request_.generated_nodes
                             : world->nodes > 0 || request_.inventory ? world->nodes
                                                                      : trace_->fleet;
    auto fleet = make_fleet(request_, trace_.get(), size, world->gpus_per_node);
    if (!fleet) return failure(fleet);
    Scene scene{trace_, *world, std::make_shared<const Inventory>(std::move(*fleet))};
    if (trace_) return scene;
    std::vector<NodeName> names;
    for (const auto& [name, place] : *scene.fleet) names.push_back(name);
    return generate_trace(catalog_, names, world->gpus_per_node, request_.span.value_or(365 * 24h), request_.first_seed)
        .map([&](Trace made) {
          scene.trace = std::make_shared<const Trace>(std::move(made));
          return scene;
        });
  }

  Result<> add_trial(const std::string& value, const Changes& changes) {
    auto scene = make_scene(changes);
    if (!scene) return failure(scene);
    Trial trial{value, std::move(*scene)};
    if (wanted(oracle_name)) trial.candidates.push_back(oracle());
    for (std::size_t i = 0; i < files_.size(); ++i) {
      auto candidate =
          read_candidate(catalog_, files_[i], changes.policy, request_.inventory ? trial.scene.fleet.get() : nullptr);
      if (!candidate) return failure(candidate);
      candidate->name = names_[i];
      trial.candidates.push_back(std::move(*candidate));
    }
    study_.trials.push_back(std::move(trial));
    return {};
  }

  void write_notes() {
    const Trial& given = study_.trials.front();
    const Trace& trace = *given.scene.trace;
    std::vector<std::string>& notes = study_.notes = trace.notes;
    const auto harmless = std::ranges::count_if(
        trace.faults, [](const TracedFault& each) { return !takes_node_out(first_rung(*each.signature)); });
    if (harmless > 0) {
      notes.push_back(
          fmt::format("{} of a kind that takes no node out, such as a program's own, cost a job each and "
                      "need no repair",
                      counted(static_cast<std::uint64_t>(harmless), "fault")));
    }
    if (trace.fleet == 0 && given.scene.world.nodes == 0 && !request_.inventory) {
      notes.push_back(
          fmt::format("The fleet is taken to be the {} that had a fault. If it is larger, add --set "
                      "fleet.nodes=N; goodput, budgets and breakers depend on it",
                      counted(given.scene.fleet->size(), "node")));
    }
    if (study_.swept == full_key("checkpoint-interval") && given.scene.world.jobs.checkpoint_takes == Duration{})
      notes.emplace_back(
          "A checkpoint is free in this world, so shorter always wins. Add --set jobs.checkpoint_takes=1m");
    if (study_.swept == full_key("wait-deadline") && !given.scene.world.survival) {
      notes.emplace_back(
          "Every fault ends its job in this world, so there is hardly ever one to wait for. Add --set "
          "survival.slowed_by=10%");
    }
    for (const Candidate& each : given.candidates) notes.insert(notes.end(), each.notes.begin(), each.notes.end());
  }

  const Catalog& catalog_;
  const Request& request_;
  Study study_{request_.first_seed, request_.seeds};
  std::vector<TextFile> files_;
  std::vector<std::string> names_;      // of those files' policies
  std::shared_ptr<const Trace> trace_;  // none if it is generated
};

}  // namespace

Result<Study> plan_study(const Catalog& catalog, const Request& request) { return Planner(catalog, request).plan(); }

}  // namespace gpumend::replay
