#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "detect/evidence/recorder.h"
#include "detect/evidence/tree.h"

// The readers of tools' output. They record what a tool said; detect/diagnosis judges it.
namespace gpumend {

constexpr std::string_view bug_report = "nvidia-bug-report";
constexpr std::string_view no_test_applied = "none of the probe's tests applied to this node";

// A reader is made at a line that has one of its keywords. It is then shown every line, including those of other
// tools. The lines have no indentation, since pasting seldom keeps it.
class Tool {
 public:
  Tool() = default;
  Tool(const Tool&) = delete;
  Tool& operator=(const Tool&) = delete;
  virtual ~Tool() = default;

  // Returns whether the line is this tool's. If the first line is not, the reader is finished at once.
  virtual bool read(const Line& line, Recorder& recorder) = 0;
  virtual void finish(Recorder& recorder) = 0;
};

struct ToolKind {
  std::string_view name;
  std::vector<std::string_view> keywords;
  std::unique_ptr<Tool> (*make)();
  // For a table, whose headings a spreadsheet may have respelled: "PCI.BUS_ID", "Pci Bus Id".
  bool in_any_spelling = false;

  [[nodiscard]] bool has_keyword_in(std::string_view line) const;
  // Every spelling of the keywords, for a search that matches letter for letter.
  [[nodiscard]] std::vector<std::string> spellings() const;
};

template <class T>
ToolKind kind_of(std::string_view name, std::vector<std::string_view> keywords) {
  return {name, std::move(keywords), []() -> std::unique_ptr<Tool> { return std::make_unique<T>(); }};
}

ToolKind nvidia_query_tool();
ToolKind nvidia_table_tool();
ToolKind nvidia_csv_tool();
ToolKind nvidia_list_tool();
ToolKind dcgmi_tool();
ToolKind ibstat_tool();
ToolKind perfquery_tool();
ToolKind nccl_tests_tool();
ToolKind gpu_burn_tool();
ToolKind nvbandwidth_tool();
ToolKind perftest_tool();
ToolKind lspci_tool();
ToolKind smartctl_tool();
ToolKind amd_smi_tool();
ToolKind rocm_smi_tool();

// Each of these returns whether the document is from its tool.
bool read_probe_json(Tree::Value top, Recorder& recorder);
bool read_smartctl_json(Tree::Value top, Recorder& recorder);
bool read_dcgm_json(Tree::Value top, Recorder& recorder);
bool read_redfish(Tree::Value top, Recorder& recorder);
bool read_amd_json(Tree::Value top, Recorder& recorder);

void read_nvidia_xml(std::string_view text, std::uint64_t first_line, Recorder& recorder);

// "Physical state: LinkUp" as "physicalstate" and "LinkUp". Without the separator, the key is empty.
struct Field {
  std::string key;
  std::string_view value;
};
[[nodiscard]] Field split_field(std::string_view text, std::string_view separator = ":");

// The measure that a table gives for a key.
using FieldTable = std::vector<std::pair<std::string_view, Measure>>;
[[nodiscard]] std::optional<Measure> look_up(const FieldTable& table, std::string_view key);

[[nodiscard]] std::optional<double> pcie_generation_of(std::optional<double> gigatransfers);

[[nodiscard]] inline Reading blank(ComponentKind kind) { return {.part = {.kind = kind}}; }
[[nodiscard]] inline Component gpu_numbered(std::string_view index) {
  return {.kind = ComponentKind::gpu, .name = std::string(index)};
}

}  // namespace gpumend
