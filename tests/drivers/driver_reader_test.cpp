#include "drivers/driver_reader.h"

#include "support/support.h"

namespace gpumend {
namespace {

class CloudExecutor final : public Executor {
  [[nodiscard]] event::Acted perform(const effect::Act& act, Duration, const LastCheck&,
                                     const std::stop_token&) const override {
    return {act.node, act.repair, ActionOutcome::done};
  }
};

// A driver that nothing but its row in a registry knows about.
class CloudDriver final : public Driver {
 public:
  [[nodiscard]] DriverOffer offer() const override {
    return {.section_keys = {"region"}, .actions = {Action::power_cycle}, .action_keys = {"force"}};
  }
  void read_section(const yaml::Value& section, ConfigContext&, Drivers&) override {
    region_ = section.at("region").text();
  }
  std::shared_ptr<const Executor> read_action(Action, const yaml::Value&, ConfigContext&) override {
    return std::make_shared<CloudExecutor>();
  }
  [[nodiscard]] std::vector<DoctorCheck> doctor_checks() const override { return {{"cloud", region_}}; }

 private:
  std::string region_;
};

Result<Drivers> drivers_with_a_cloud(const std::string& text) {
  std::vector<RegisteredDriver> registry(registered_drivers().begin(), registered_drivers().end());
  registry.push_back({"cloud", []() -> std::unique_ptr<Driver> { return std::make_unique<CloudDriver>(); }});
  ConfigContext context{"/etc/site"};
  Drivers drivers;
  DriverReader reader(context, drivers, registry);
  const auto read = [&](const yaml::Value& top) {
    top.allow(reader.top_keys());
    reader.read(top);
  };
  return yaml::read({"site.yaml", text}, read).map([&] { return drivers; });
}

TEST(DriverReader, GivesANewDriverItsSectionItsActionsAndItsDoctorChecks) {
  const Drivers drivers =
      must(drivers_with_a_cloud("cloud: {region: north}\nactions: {power-cycle: {via: cloud, force: true}}"));
  EXPECT_NE(dynamic_cast<const CloudExecutor*>(drivers.executor_of(Action::power_cycle)), nullptr);
  EXPECT_EQ(drivers.actions.at(Action::power_cycle).timeout, 20min);
  ASSERT_EQ(drivers.in_use.size(), 1U);
  EXPECT_EQ(must(drivers.in_use.front().driver->doctor_checks().at(0).found), "north");
}

TEST(DriverReader, RefusesWhatADriverDoesNotOffer) {
  const std::pair<const char*, const char*> cases[] = {
      {"cloud: {regoin: north}", "did you mean 'region'?"},
      {"actions: {power-cycle: {via: cloud}}", "this needs a 'cloud' section"},
      {"actions: {reboot: {via: cloud}}", "cloud can only power-cycle"},
      {"actions: {reboot: {via: clod}}", "did you mean 'cloud'?"},
      {"actions: {reboot: {via: agent, force: true}}", "actions.reboot.force: unknown key"},
      {"actions: {reboot: {via: agent, run: [x]}}", "only 'via: command' runs a command"},
      {"actions: {reboot: {via: kubernetes}}", "'kubernetes' is not known"},
      {"scheduler: {kind: cloud}", "'cloud' is not known"},
      {"scheduler: {knd: slurm}", "did you mean 'kind'?"},
      {"scheduler: {kind: none, timeout: 1s}", "scheduler.timeout: unknown key"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(error_of(drivers_with_a_cloud(text)), HasSubstr(message));
}

TEST(DriverReader, LetsASitesCommandDoEveryActionOnANode) {
  for (const ActionTraits& row : action_table) {
    if (!disruptive(row.action) || on_a_port(row.action)) continue;
    const Drivers drivers =
        must(drivers_with_a_cloud(fmt::format("actions: {{{}: {{via: command, run: [x]}}}}", row.name)));
    EXPECT_NE(drivers.executor_of(row.action), nullptr) << row.name;
  }
}

}  // namespace
}  // namespace gpumend
