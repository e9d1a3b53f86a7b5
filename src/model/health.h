#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/node_name.h"
#include "model/signal.h"

// What a node's checks say of it, and what the controller keeps of that.
namespace gpumend {

enum class CheckOutcome : std::uint8_t { pass, fail, unknown, not_applicable };
constexpr auto names_of(CheckOutcome) { return words("pass", "fail", "unknown", "not-applicable"); }

enum class CheckKind : std::uint8_t {
  script,   // a site's own, safe under a job
  passive,  // built in, safe under a job
  test,     // loads the node
};
constexpr auto names_of(CheckKind) { return words("script", "passive", "test"); }

// Hardware, or software of which only the version matters.
struct Part {
  Component component;
  std::string model;
  std::string version;  // of its firmware, or its own

  bool operator==(const Part&) const = default;
};

// What one part reached in a test. More is better.
struct Speed {
  Component component;
  std::string model;
  std::string name;  // ends in its unit
  double value = 0;

  bool operator==(const Speed&) const = default;
};

struct CheckResult {
  std::string name;
  CheckOutcome outcome = CheckOutcome::unknown;
  std::string detail;  // empty beside `unknown` until the check has first looked
  CheckKind kind = CheckKind::script;
  bool observed = false;              // its failures are recorded, and no more
  std::vector<ComponentKind> covers;  // the kinds of part that a pass vouches for; empty for all
  std::vector<Signal> signals;
  std::optional<std::vector<Part>> parts;  // only if it could list them all
  std::string suite;                       // whose effort the speeds were measured at
  std::vector<Speed> speeds;
  bool starting = false;  // it is `unknown` so soon after a boot that this may pass by itself

  bool operator==(const CheckResult&) const = default;
};

// The state of every check that runs all the time. Each report replaces the last.
struct HealthReport {
  std::uint64_t sequence = 0;  // rises through a boot
  std::vector<CheckResult> checks;
  std::vector<Part> parts;  // that no check lists
  bool has_tests = false;
  bool collects = false;   // evidence, when it is asked to
  bool probe_off = false;  // the site has chosen to do without the probe
  // Having fewer than before is a fault. It is not where a profile says how many will do.
  bool keeps_its_gpus = false;
  std::vector<std::string> test_problems;  // why a test could not run, and how to fix that
};

// The controller's request to check a node. It can name a suite, and never a command.
struct Task {
  std::uint64_t id = 0;
  std::string suite;                   // empty for only what is safe under a job
  std::optional<ComponentKind> focus;  // other parts get only the quick suite
  std::string found_in;                // a suite that showed the fault, and so runs first, in full
  bool afresh = false;                 // what was counted before is forgotten, as after a repair
  bool yields = false;                 // the node is in service: only tests run, and a job ends them
  bool keeps_outages = false;          // `afresh` spares the ports' outages, since nobody has seen to their cables
};

struct CheckRun {
  std::uint64_t task = 0;
  std::vector<CheckResult> results;
  bool gave_way = false;
  bool starting = false;  // the node booted so recently that a part's driver may still be loading
  std::optional<std::vector<PciAddress>> pci_devices;  // all of them, if the bus could be read
};

struct TestProgress {
  std::uint64_t task = 0;
  std::uint64_t step = 0;  // from 1
  std::uint64_t steps = 0;
  std::string test;
  Duration limit{};  // of this step

  bool operator==(const TestProgress&) const = default;
};

struct SpeedRecord {
  std::string suite;
  std::string name;
  double latest = 0;
  std::vector<double> first;  // its first few that passed, so that a slow decline shows

  bool operator==(const SpeedRecord&) const = default;
};

struct KnownPart {
  Part part;
  std::string check;  // that lists it
  Time since;
  bool missing = false;
  std::vector<SpeedRecord> speeds;
  std::optional<Time> missing_since;  // none if the node is not expected to get it back
  std::optional<Time> moved;          // when it last took another's place, or a new address
  bool lost_in_service = false;       // it went missing at a restart that no validation followed

  bool operator==(const KnownPart&) const = default;
};

enum class TestState : std::uint8_t { running, passed, failed, cancelled };
constexpr auto names_of(TestState) { return words("running", "passed", "failed", "cancelled"); }

struct TestRun {
  std::string suite;
  TestState state = TestState::running;
  Time started;
  std::optional<Time> ended;
  std::string outcome;
  std::vector<CheckResult> results;

  bool operator==(const TestRun&) const = default;
};

struct HealthRecord {
  NodeName node;
  std::vector<CheckResult> checks;
  std::vector<KnownPart> parts;
  bool collects = false;
  std::optional<Time> testable_since;  // none while its agent has no test to run
  std::optional<TestRun> last_test;
  std::optional<TestRun> burn_in;
  bool probe_off = false;
  std::vector<std::string> test_problems;
};

// `off` is an agent that is not expected to report, because its node is powered down or gone.
enum class Presence : std::uint8_t { reporting, stale, missing, off };
constexpr auto names_of(Presence) { return words("reporting", "stale", "missing", "off"); }

struct AgentSummary {
  NodeName name;
  Presence state = Presence::missing;
  std::optional<Time> heard;
  std::vector<std::string> failing;  // its checks
  std::vector<std::string> unknown;
};

struct BurnInSummary {
  NodeName node;
  std::optional<TestState> state;  // none if it never had one
  std::string outcome;
  std::string waiting_for;
};

}  // namespace gpumend
