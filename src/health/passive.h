#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "diagnosis/assessment.h"
#include "evidence/recorder.h"

// Looks at a node in ways that are safe under a running job.
namespace gpumend {

struct NodeView {
  const Catalog* catalog = nullptr;
  std::filesystem::path root = "/";  // under any other, nothing of the real host is read or run
  std::filesystem::path agent;       // the program that asks NVML, as a child
  Duration deadline = 30s;           // for each child
};

// What each check saw, under its name. One that recognised nothing and has no problem does not apply here.
[[nodiscard]] std::vector<Findings> look_at_node(const NodeView& node);

enum class PassiveOutcome : std::uint8_t { pass, fail, unknown, not_applicable };
constexpr auto names_of(PassiveOutcome) { return words("pass", "fail", "unknown", "not-applicable"); }

struct NodeHealth {
  Assessment assessment;
  std::vector<std::pair<std::string, PassiveOutcome>> checks;
};
[[nodiscard]] NodeHealth judge_node(const Catalog& catalog, std::vector<Findings> seen, const Profile* profile);

// The text of a profile that this node just meets.
[[nodiscard]] Result<std::string> learn_profile(const Catalog& catalog, const std::vector<Findings>& seen);

// ---- The checks

[[nodiscard]] Findings look_at_gpus(const NodeView& node);
void look_at_ports(const NodeView& node, Recorder& recorder);
void look_at_pcie(const NodeView& node, Recorder& recorder);
void look_at_memory(const NodeView& node, Recorder& recorder);

// Whether the PCI bus has a GPU of this vendor, such as "0x10de".
[[nodiscard]] bool has_gpu_of(const NodeView& node, std::string_view vendor);

}  // namespace gpumend
