#include "policy/writer.h"

#include <gmock/gmock.h>

#include "policy/reader.h"
#include "support/support.h"

namespace gpumend {
namespace {

using testing::Contains;

struct Read {
  Policy policy;
  std::vector<PolicyOverride> overrides;
};

Read policy_from(const std::string& text) {
  Read all;
  must(yaml::read({"policy", text}, [&](const yaml::Value& top) {
    read_policy(top, catalog(), PolicyUse::replay, all.policy);
    all.overrides = read_overrides(top, catalog(), PolicyUse::replay, all.policy, nullptr);
  }));
  return all;
}

// Every setting, and none at its default.
constexpr const char* unusual = R"(mode: earned
consent:
  default:
    unattended: false
    data_loss: true
  gpu-off-bus:
    unattended: true
    data_loss: false
ladder: [reboot, reboot, ticket]
blast_radius:
  gpu_hours: 12.5
approval:
  deadline: 1h30m
  then: proceed
earned:
  threshold: 72.5%
recurrence_window: 14d
settle: 500ms
cooldown: 0s
wait_for_idle:
  deadline: never
  grace: 1m
validation:
  suite: 'it''s: #1'
  checks: [a, 'b, c', 'null']
  soak: 6m
  timeout: 31m
  enabled: false
limits:
  out_of_service: 7
  concurrent_repairs: 2.5%
  per:
    rack:
      out_of_service: 1
    power-feed:
      concurrent_repairs: 0
breaker:
  window: 11m
  min_nodes: 4
  share: 26%
  quiet: 29m
learning:
  enabled: false
  explore_every: 11
  ticket: 3d
  data_loss: 9h
  interruption: 21h
burn_in:
  suite: long
  at_enrolment: true
idle_tests:
  every: never
  suite: short
  at_once: 5
lemon:
  faults: 4
  window: 31d
overrides:
- match: {partition: 'Serving EU', labels: {tier: gold, zone: 'a:1'}}
  mode: approve
  limits:
    out_of_service: 7
)";

TEST(PolicyWriter, WritesWhatWasRead) {
  const Read all = policy_from(unusual);
  EXPECT_EQ(write_policy(all.policy, all.overrides), unusual);
}

TEST(PolicyWriter, TheDefaultsReadBackAsTheDefaults) {
  EXPECT_EQ(settings_of(policy_from(write_policy({}, {})).policy), settings_of(Policy()));
  EXPECT_THAT(settings_of(Policy()), Contains(PolicySetting{"approval.deadline", "4h"}));
}

TEST(PolicyWriter, AnOverrideListsOnlyWhatItChanges) {
  const Read all = policy_from("settle: 5s\noverrides: [{match: {partition: a}, settle: 5s, cooldown: 1m}]");
  EXPECT_THAT(settings_of(all.overrides.at(0), all.policy), ElementsAre(PolicySetting{"cooldown", "1m"}));
}

}  // namespace
}  // namespace gpumend
