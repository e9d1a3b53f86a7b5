#include "controller/doctor/doctor.h"

#include <unistd.h>

#include <atomic>
#include <thread>

#include "base/text.h"
#include "controller/config/config.h"
#include "controller/doctor/validation_check.h"
#include "controller/storage/data_folder.h"
#include "drivers/driver.h"
#include "platform/process.h"

namespace gpumend {
namespace {

constexpr std::size_t checks_at_once = 32;

bool works_on_hosts(const Drivers::NamedDriver& each) {
  const auto through = each.driver->offer().works_through;
  return through == ExecutorKind::bmc || through == ExecutorKind::hypervisor;
}

class Doctor {
 public:
  explicit Doctor(Config config) : config_(std::move(config)) {}

  std::vector<DoctorCheck> run(const std::vector<NodeName>& only) {
    read_store();
    for (const std::string& program : config_.programs)
      found_.push_back({"program " + program, find_program(program).map([] { return std::string("it is there"); })});
    check_scheduler();
    for (const Drivers::NamedDriver& each : config_.drivers.in_use) add(each.driver->doctor_checks());
    check_health_records(only);
    plan_machines(only);
    plan_fabric();
    for (const auto& entry : config_.targets)
      plan("notify: " + entry.first, [target = entry.second] { return target->doctor_check(); });

    std::atomic<std::size_t> next = 0;
    std::vector<std::jthread> threads;
    while (threads.size() < std::min(checks_at_once, planned_.size())) {
      threads.emplace_back([&] {
        for (std::size_t i = next++; i < planned_.size(); i = next++)
          found_[planned_[i].first].found = planned_[i].second();
      });
    }
    threads.clear();
    return std::move(found_);
  }

 private:
  // Adds a check that may be slow. All of those run side by side at the end.
  void plan(std::string subject, std::function<Result<std::string>()> check) {
    planned_.emplace_back(found_.size(), std::move(check));
    found_.push_back({std::move(subject)});
  }

  void add(std::vector<DoctorCheck> checks) { std::ranges::move(checks, std::back_inserter(found_)); }

  void read_store() {
    inventory_ = *config_.settings.inventory;
    std::error_code error;
    std::filesystem::path folder = config_.data;
    while (!std::filesystem::exists(folder, error) && folder.has_relative_path()) folder = folder.parent_path();
    Result<> usable =
        ::access(folder.c_str(), W_OK) == 0 ? Result<>() : fail("this user cannot write in {}", folder.string());
    std::string finding = "the store can be made";
    const auto read = [&](std::optional<Store> store) -> Result<> {
      if (!store) return DataFolder::may_start_afresh(config_.store);
      finding = "the store can be read";
      if (!config_.has_inventory_file) inventory_ = store->inventory().value_or(Inventory());
      return store->load_nodes().map([&](Snapshot saved) {
        health_ = std::move(saved.health);
        for (const NodeRecord& node : saved.nodes) {
          if (!node.membership.gone()) nodes_.insert(node.name);
          if (retired(node) || node.membership.absence) not_in_use_.insert(node.name);
          if (node.host) inventory_[node.name].hypervisor = node.host;
        }
      });
    };
    if (usable) usable = Store::open_as_it_is(config_.store).and_then(read);
    found_.push_back({"data", usable.map([&] { return finding; })});
  }

  void check_scheduler() {
    const Drivers& drivers = config_.drivers;
    if (config_.settings.lists_nodes) {
      const auto listed = drivers.scheduler->nodes({});
      found_.push_back({"scheduler: nodes", listed.map([](const auto& all) { return counted(all.size(), "node"); })});
      for (const ListedNode& each : listed.value_or(std::vector<ListedNode>())) nodes_.insert(each.name);
      if (listed && drivers.lists_partitions) check_partitions(*listed);
    }
    for (const auto& [name, place] : inventory_) {
      if (!config_.settings.lists_nodes && !place.spare && place.gpus > 0) nodes_.insert(name);
    }
    if (!nodes_.empty()) {
      found_.push_back({"scheduler: status of " + nodes_.begin()->str(),
                        drivers.scheduler->status({*nodes_.begin()}, {})
                            .and_then([](const NodeStatus& status) -> Result<std::string> {
                              if (status.membership == Membership::deleted)
                                return fail("the scheduler has no such node");
                              return status.scheduled ? counted(status.jobs.size(), "job") : "there is no scheduler";
                            })});
    }
  }

  // Nodes that were meant to get a gentler policy would silently get the fleet's.
  void check_partitions(const std::vector<ListedNode>& listed) {
    std::set<std::string> partitions;
    for (const ListedNode& node : listed) partitions.insert(node.partitions.begin(), node.partitions.end());
    for (const auto& [name, place] : inventory_) partitions.insert(place.partition);
    for (const PolicyOverride& group : config_.settings.overrides) {
      if (group.partition.empty() || partitions.contains(group.partition)) continue;
      found_.push_back({"policy.overrides: " + group.name,
                        fail("neither the scheduler nor the inventory has the partition '{}'", group.partition)});
    }
  }

  void check_health_records(const std::vector<NodeName>& only) {
    if (!config_.settings.policy.validation.enabled) return;
    const std::set<NodeName> wanted(only.begin(), only.end());
    std::erase_if(health_, [&](const PackedHealth& each) {
      return not_in_use_.contains(each.node) || (!wanted.empty() && !wanted.contains(each.node));
    });
    add(check_validation(health_));
  }

  void plan_machines(const std::vector<NodeName>& only) {
    std::set<NodeName> nodes(only.begin(), only.end());
    if (only.empty()) nodes = nodes_;
    for (const auto& [name, place] : inventory_) {
      if (only.empty() && (place.spare || place.gpus > 0 || !place.bmc.empty())) nodes.insert(name);
    }
    std::map<NodeName, std::vector<NodeName>> guests;  // by host
    for (const NodeName& name : nodes) {
      if (!nodes_.contains(name) && !inventory_.contains(name)) {
        found_.push_back({name.str(), fail("neither the inventory nor the scheduler has such a node")});
        continue;
      }
      const std::optional<NodeName> hypervisor = inventory_[name].hypervisor;
      std::vector<NodeName>& there = guests[hypervisor.value_or(name)];
      if (hypervisor) there.push_back(name);
    }
    for (const auto& [name, its_guests] : guests) {
      const Placement& place = inventory_[name];
      const HostToCheck host{access_of(name, place, config_.drivers.bmc_address.value_or("")), its_guests, place.spare};
      for (const Drivers::NamedDriver& each : config_.drivers.in_use) {
        if (auto check = each.driver->doctor_check_of(host))
          plan(fmt::format("{}: {}", each.name, name.str()), std::move(check));
      }
    }
    if (guests.empty() && std::ranges::any_of(config_.drivers.in_use, works_on_hosts))
      found_.push_back({"machines", fail("no node is known, so no BMC or hypervisor was tried")});
  }

  void plan_fabric() {
    const Drivers& drivers = config_.drivers;
    if (!config_.settings.fabric.enabled) return;
    plan("fabric: survey", [surveyor = drivers.surveyor]() -> Result<std::string> {
      const Survey survey = surveyor->survey({}, {});
      if (!survey.failures.empty()) return fail("{}", join(survey.failures, "; "));
      return "every source was read";
    });
    if (!drivers.sweeper) return;
    plan("fabric.sweep: idle nodes", [sweeper = drivers.sweeper] {
      return sweeper->idle({}).map([](const auto& idle) { return counted(idle.size(), "node"); });
    });
    add(drivers.sweeper->doctor_checks());
  }

  Config config_;
  Inventory inventory_;
  std::set<NodeName> nodes_;
  std::set<NodeName> not_in_use_;
  std::vector<PackedHealth> health_;
  std::vector<DoctorCheck> found_;
  std::vector<std::pair<std::size_t, std::function<Result<std::string>()>>> planned_;  // with its place in `found_`
};

}  // namespace

Result<std::vector<DoctorCheck>> examine_site(const std::optional<std::filesystem::path>& config_file,
                                              const std::vector<NodeName>& only) {
  return Catalog::built_in()
      .and_then([&](const Catalog& catalog) { return load_config(config_file, catalog); })
      .map([&](Config config) {
        log_warnings(config);
        return Doctor(std::move(config)).run(only);
      });
}

}  // namespace gpumend
