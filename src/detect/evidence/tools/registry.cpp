#include "detect/evidence/tools/registry.h"

namespace gpumend {

const ToolKind* tool_starting_at(const Catalog& catalog, std::string_view line) {
  for (const ToolKind& kind : tool_kinds()) {
    if (!kind.has_keyword_in(line)) continue;
    Findings scratch;
    Recorder recorder(catalog, scratch);
    if (kind.make()->read({line}, recorder)) return &kind;
  }
  return nullptr;
}

const std::vector<ToolKind>& tool_kinds() {
  static const std::vector<ToolKind> kinds{
      nvidia_query_tool(), nvidia_table_tool(), nvidia_csv_tool(), nvidia_list_tool(), dcgmi_tool(),
      ibstat_tool(),       perfquery_tool(),    nccl_tests_tool(), gpu_burn_tool(),    nvbandwidth_tool(),
      perftest_tool(),     lspci_tool(),        smartctl_tool(),   amd_smi_tool(),     rocm_smi_tool()};
  return kinds;
}

}  // namespace gpumend
