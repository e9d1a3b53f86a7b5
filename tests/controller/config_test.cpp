#include "controller/config/config.h"

#include "support/support.h"

namespace gpumend {
namespace {

Result<Config> parsed(const std::string& text) { return parse_config({"site.yaml", text}, "/etc/site", catalog()); }

TEST(Config, WithNothingInItObservesOnLoopback) {
  const Config config = must(parsed("{}"));
  EXPECT_EQ(config.settings.policy.mode, Mode::observe);
  EXPECT_EQ(config.address, "127.0.0.1");
  EXPECT_EQ(config.data, "/etc/site/data");
}

TEST(Config, WithASchedulerAsksForApproval) {
  EXPECT_EQ(must(parsed("scheduler: {kind: slurm}")).settings.policy.mode, Mode::approve);
}

TEST(Config, ReadsThePolicy) {
  const Policy policy =
      must(parsed("policy:\r\n  wait_for_idle: {deadline: never}\r\n  limits: {out_of_service: 2.5%}\r\n"))
          .settings.policy;
  EXPECT_FALSE(policy.wait_for_idle.deadline);
  EXPECT_EQ(policy.limits.fleet.out_of_service->of(1000), 25U);
  EXPECT_EQ(policy.limits.fleet.out_of_service->of(4), 1U);
}

TEST(Config, GivesAnOverrideTheRestOfTheFleetsPolicy) {
  const TempFolder folder;
  folder.write("fleet.csv", "node,partition,Service Tier\nn1,inference,gold\n");
  const auto with = [&](const std::string& match) {
    return parse_config({"site.yaml", "inventory: fleet.csv\npolicy:\n  overrides: [{match: " + match +
                                          ", settle: 1s}]\n  cooldown: 1h"},
                        folder.path, catalog());
  };
  const Policy policy =
      must(with("{partition: inference, labels: {service-tier: gold}}")).settings.overrides.at(0).policy;
  EXPECT_EQ(policy.settle, 1s);
  EXPECT_EQ(policy.cooldown, 1h);
  EXPECT_THAT(error_of(with("{partition: inferense}")), HasSubstr("no node in the inventory has partition=inferense"));
}

TEST(Config, ErrorsNameTheFileLineAndKey) {
  const std::pair<const char*, const char*> cases[] = {
      {"fabric: {sweep: {}}", "fabric.sweep: sweeps are jobs, and need Slurm or Kubernetes"},
      {"actions: {port-reset: {via: infiniband}}", "this needs a 'fabric' section"},
      {"fabric: {}\nactions: {port-disable: {via: command, run: [x]}}", "undo"},
      {"fabric: {optics: [ethtool, -m, '{node}']}", "{node}"},
      {"data: d\npolicy:\n  mdoe: approve", "site.yaml:3: policy.mdoe: unknown key; did you mean 'mode'?"},
      {"policy:\n  mode: auto", "site.yaml:2: policy.mode: 'auto' is not known; did you mean 'automatic'?"},
      {"policy:\n  settle: 60", "site.yaml:2: policy.settle: '60' is not a duration"},
      {"policy:\n  settle:", "site.yaml:2: policy.settle: a value is missing"},
      {"policy:\n  consent:\n    gpu-of-bus: {}",
       "site.yaml:3: policy.consent.gpu-of-bus: 'gpu-of-bus' is not a signature"},
      {"policy: {limits: {out_of_service: 150%}}", "policy.limits.out_of_service: '150%' is neither"},
      {"policy: {limits: {out_of_service: -1}}", "policy.limits.out_of_service: '-1' is neither"},
      {"policy: {validation: {enabled: false}}", "only 'gpumend replay' can do without"},
      {"policy: {ladder: [power-cycle, reboot, ticket]}", "reboot is lighter than power-cycle"},
      {"policy: {ladder: [reboot]}", "every ladder ends in a ticket"},
      {"policy: {ladder: [port-reset, ticket]}", "not a repair of a node"},
      {"policy: {breaker: {share: 25}}", "policy.breaker.share: '25' is not a share"},
      {"policy: {breaker: {min_nodes: 1}}", "must be at least 2"},
      {"policy: {blast_radius: {gpu_hours: nan}}", "is not a number"},
      {"policy: {limits: {per: {rak: {}}}}", "did you mean 'rack'?"},
      {"policy: {overrides: [{mode: observe}]}", "policy.overrides[0]: the key 'match' is missing"},
      {"inventory: none.csv", "site.yaml:1: inventory: cannot open"},
      {"data: a\ndata: b", "site.yaml:2: data: this key is given twice"},
      {"data: a\n---\ndata: b", "a second YAML document"},
      {"data: [a\nb: c", "not valid YAML"},
      {"listen: 7740", "site.yaml:1: listen: '7740' is not an IP address and a port"},
      {"listen: 192.0.2.1:7740", "allow_plain_http"},
      {"scheduler: {kind: command}", "scheduler: the key 'status' is missing"},
      {"scheduler: {kind: slurm, status: [x]}", "scheduler.status: unknown key"},
      {"actions:\n  rebot: {}", "site.yaml:2: actions.rebot: 'rebot' is not known; did you mean 'reboot'?"},
      {"actions: {reboot: {via: slurm}}", "needs 'scheduler: {kind: slurm}'"},
      {"actions: {power-cycle: {via: libvirt}}", "libvirt can only reboot, reprovision, migrate"},
      {"actions: {power-cycle: {via: redfish}}", "this needs a 'redfish' section"},
      {"libvirt: {uri: 'qemu://{host}/'}\nactions: {migrate: {via: libvirt}}", "this needs 'base'"},
      {"libvirt: {uri: 'qemu:///system'}", "with {host} in it"},
      {"ipmi: {user: a, password: hunter2}",
       "ipmi.password: a secret is not written here; give {file: PATH} or {env: NAME}"},
      {"ipmi: {user: a, password: {env: A}, address: 10.0.0.1}", "with {host} in it"},
      {"redfish: {user: a, password: {env: A}, tls: {pin: abc}}", "64 hexadecimal digits"},
      {"scheduler: {kind: kubernetes, kubeconfig: none}", "scheduler.kubeconfig: cannot open"},
      {"store: {kind: postgress}", "did you mean 'postgres'?"},
      {"store: {kind: sqlite, url: x}", "store.url: unknown key"},
      {"store: {kind: postgres, url: db}", "expected a URL"},
      {"store: {kind: postgres, url: 'postgresql://a:hunter2@db/x'}", "a secret is not written here"},
      {"advertise: https://a", "share a PostgreSQL"},
      {"store: {kind: postgres, url: 'host=db'}\nadvertise: http://a:1", "unencrypted"},
      {"tls: {certificate: none.crt, key: none.key}", "tls: cannot open /etc/site/none.crt"},
      {"request_rate: 0", "at least 1"},
      {"detectors: {a: {labels: true}}", "need 'scheduler: {kind: kubernetes}'"},
      {"notify: {a: {kind: slack, url: 'https://a/b'}}", "a secret is not written here"},
      {"notify: {a: {kind: webhook, url: 'https://a/b'}}", "the key 'secret' is missing"},
      {"notify: {a: {kind: tracker, url: 'https://a', body: {t: '{sumary}'}}}", "did you mean 'summary'"},
      {"notify: {a: {kind: tracker, url: 'https://a', body: {}, close: {url: 'https://a/{reference}'}}}",
       "needs the key"},
      {"actions: {reboot: {via: command, run: ssh n1 reboot}}", "actions.reboot.run: expected a list"},
      {"actions: {reboot: {via: command, run: [x, {node}]}}", "needs quotes"},
      {"actions: {reboot: {via: command, run: [x], timeout: 0}}", "must be longer than 0"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(error_of(parsed(text)), HasSubstr(message));
}

}  // namespace
}  // namespace gpumend
