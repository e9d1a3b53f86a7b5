// From what was asked for to worlds, fleets and policies that are ready to run.

#include <algorithm>
#include <filesystem>

#include "policy/reader.h"
#include "simulation/replay/remarks.h"
#include "simulation/replay/study.h"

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
  if (is_policy_key(key) && key != "validation" && key != "approval")
    return fail("{}: {} is a policy's setting; write policy.{}", option, key, key);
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
  bool sizes_fleet = false;

  void add(std::string_view option, const std::string& key, const std::string& value) {
    const std::vector<std::string_view> path = split(key, '.');
    sizes_fleet = sizes_fleet || key == "world.fleet.nodes";
    std::string text;
    for (std::size_t i = 1; i < path.size(); ++i) text += fmt::format("{{\"{}\": ", path[i]);
    text += value + std::string(path.size() - 1, '}');
    (path.front() == "world" ? world : policy).push_back({std::string(option), text});
  }
};

std::optional<std::uint64_t> usual_gpus(const std::optional<Inventory>& inventory) {
  if (!inventory) return std::nullopt;
  std::map<std::uint64_t, std::size_t> nodes_with;
  for (const auto& [name, place] : *inventory) {
    if (runs_jobs(place)) ++nodes_with[place.gpus];
  }
  if (nodes_with.empty()) return std::nullopt;
  return std::ranges::max_element(nodes_with, {}, [](const auto& each) { return each.second; })->first;
}

// The site's own nodes, the trace's, and as many more as make up the number.
Result<Inventory> make_fleet(const Request& request, const Trace* trace, std::size_t size, std::uint64_t gpus) {
  Inventory fleet = request.inventory.value_or(Inventory());
  std::erase_if(fleet, [](const auto& each) { return !runs_jobs(each.second); });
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
    study_.notes = remarks_on(request_, study_);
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
    trace->span = request_.span.value_or(std::max<Duration>(trace->span, 24h));
    if (const auto fits = check_span(*trace, trace->span); !fits) return failure(fits);
    trace_ = std::make_shared<const Trace>(std::move(*trace));
    return {};
  }

  Result<Scene> make_scene(const Changes& changes) const {
    auto world = read_world(request_.world, changes.world, usual_gpus(request_.inventory));
    if (!world) return failure(world);
    std::size_t size = world->nodes;
    if (!trace_ && !changes.sizes_fleet) size = request_.generated_nodes;
    if (trace_ && size == 0 && !request_.inventory) size = trace_->fleet;
    auto fleet = make_fleet(request_, trace_.get(), size, world->gpus_per_node);
    if (!fleet) return failure(fleet);
    world->jobs.nodes_per_job = std::min<std::uint64_t>(world->jobs.nodes_per_job, fleet->size());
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
    if (files_.empty() && !changes.policy.empty()) return fail("the oracle has no policy to change");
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
