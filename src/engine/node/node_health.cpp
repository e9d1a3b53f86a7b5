#include "engine/node/node_health.h"

namespace gpumend {
namespace {

constexpr std::array test_runs{&HealthRecord::last_test, &HealthRecord::burn_in};

bool is_running(const std::optional<TestRun>& run) { return run && run->state == TestState::running; }

}  // namespace

const HealthRecord& NodeHealth::get() const {
  if (record_) return *record_;
  std::optional<HealthRecord> read = stored_.read();
  damaged_ = !read;
  return record_.emplace(std::move(read).value_or(HealthRecord{stored_.node}));
}

HealthRecord& NodeHealth::edit() {
  changed_ = true;
  return record_ ? *record_ : record_.emplace(HealthRecord(get()));
}

void NodeHealth::end_test_run(TestState state, const std::string& outcome) {
  for (const auto which : test_runs) {
    if (!is_running(get().*which)) continue;
    if (std::optional<TestRun>& run = edit().*which) {
      run->state = state;
      run->ended = out_.now();
      run->outcome = outcome;
    }
  }
}

void NodeHealth::add_results(const std::vector<CheckResult>& results) {
  for (const auto which : test_runs) {
    if (!is_running(get().*which)) continue;
    if (std::optional<TestRun>& run = edit().*which) run->results = results;
  }
}

// The agent's next report fills a new record. What only the old one knew may still be dug out of its bytes.
void NodeHealth::keep_damaged_bytes() {
  const std::span bytes(reinterpret_cast<const unsigned char*>(stored_.bytes.data()), stored_.bytes.size());
  std::string text = fmt::format("{:02x}\n", fmt::join(bytes, ""));
  out_.records().saved_evidence.push_back(
      {0, stored_.node, 0, out_.now(), "damaged-health-record.hex", text.size(), std::move(text)});
  log_.page(fmt::format(
      "The node's stored health record is damaged, so check the store's disk. The record starts afresh: gpumend no "
      "longer knows which parts the node had, or how fast they were. Compare 'gpumend health {0}' with what it should "
      "have. 'gpumend evidence {0}' has the damaged bytes",
      stored_.node.str()));
}

bool NodeHealth::save() {
  const bool damaged = std::exchange(damaged_, false);
  if (damaged) keep_damaged_bytes();
  if (std::exchange(changed_, false) || damaged) {
    // This copies it, so that the node does not keep the larger buffer that packing used.
    stored_ = PackedHealth(out_.records().health.emplace_back(PackedHealth::of(get())));
  }
  return damaged;
}

}  // namespace gpumend
