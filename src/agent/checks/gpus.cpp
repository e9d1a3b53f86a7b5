#include <algorithm>

#include "agent/checks/checks.h"
#include "agent/checks/nvml_child.h"
#include "agent/checks/nvml_output.h"
#include "base/statistics.h"

namespace gpumend {
namespace {

constexpr std::string_view nvidia = "0x10de";
constexpr std::string_view amd = "0x1002";
constexpr double fully_loaded = 90;

bool has_gpu_of(const NodeView& node, std::string_view vendor) {
  return has_device(node, vendor, "0x03") || has_device(node, vendor, "0x12");
}

// `gpu` is the one that the tool was asking about, if that is known.
void note_hang(Inspection& inspection, const Completion& child, std::string_view tool, std::optional<PciAddress> gpu) {
  inspection.sample.cut_short = true;
  inspection.recorder.understood(tool);
  inspection.recorder.add("gpu-query-hung", {.kind = ComponentKind::gpu, .pci = gpu},
                          {fmt::format("{} {}", tool, child.ending)});
}

// Measures how much hotter each GPU's memory is than its core, beyond what is usual among the fully loaded GPUs.
void gauge_temperature_gaps(Sample& sample) {
  std::vector<const Reading*> loaded;
  std::vector<double> gaps;
  for (const Reading& gpu : sample.findings.readings) {
    const auto core = gpu.value(Measure::temperature);
    const auto memory = gpu.value(Measure::memory_temperature);
    if (!core || !memory || *memory == 0 || gpu.value(Measure::utilization) < fully_loaded) continue;
    loaded.push_back(&gpu);
    gaps.push_back(*memory - *core);
  }
  if (gaps.size() < 3) return;
  const double usual = median(gaps);
  for (std::size_t i = 0; i < gaps.size(); ++i)
    sample.gauges.push_back({"temperature_gap", loaded[i]->part, gaps[i] - usual});
}

void list_parts_and_gauges(Sample& sample) {
  for (const Reading& gpu : sample.findings.readings) {
    if (gpu.part.kind != ComponentKind::gpu || gpu.shows(Measure::lost)) continue;
    sample.parts.push_back({gpu.part, gpu.model, gpu.firmware});
    for (const auto& [limit, measure] : {std::pair{"gpu_corrected_errors", Measure::corrected_errors},
                                         {"gpu_pcie_replays", Measure::pcie_replays},
                                         {"nvlink_errors", Measure::nvlink_errors},
                                         {"nvlink_recoveries", Measure::nvlink_recoveries}}) {
      if (const auto value = gpu.value(measure)) sample.gauges.push_back({limit, gpu.part, *value});
    }
  }
  if (!sample.findings.driver_version.empty())
    sample.parts.push_back({{.kind = ComponentKind::driver}, "GPU driver", sample.findings.driver_version});
  // Without a driver to ask, no GPU is known to be gone.
  if (sample.parts.empty() && !sample.findings.signals.empty()) sample.cut_short = true;
  gauge_temperature_gaps(sample);
}

}  // namespace

bool has_amd_accelerator(const NodeView& node) {
  return has_device(node, amd, "0x0380") || has_device(node, amd, "0x12");
}

void inspect_gpus(Inspection& inspection) {
  const NodeView& node = inspection.node;
  const std::string library = node.driver().library("libnvidia-ml.so.1");
  std::string tool(nvml_source);
  Result<Completion> child = Completion{.exit_code = exit_no_nvml};
  if (!library.empty()) child = inspection.run({node.agent, "nvml", library});
  if (child && child->exit_code == exit_no_nvml) {
    const bool has_nvidia = has_gpu_of(node, nvidia);
    if (!has_nvidia && !has_gpu_of(node, amd)) {
      inspection.sample.lists_parts =
          !pci_devices(node).empty();  // only a bus that was read shows that there is no GPU
      return;
    }
    tool = has_nvidia ? "nvidia-smi" : "amd-smi";
    child = has_nvidia ? inspection.run_tool({tool, "-q"}) : inspection.run_tool({tool, "metric", "--json"});
  }
  if (!child) return inspection.recorder.problem("the GPUs cannot be asked: " + child.error().message);

  Findings& findings = inspection.sample.findings;
  std::optional<PciAddress> unfinished;
  if (tool == nvml_source) {
    unfinished = read_nvml_output(child->output, inspection.recorder);
  } else {
    inspection.read(child->output);
  }
  if (child->hung) {
    note_hang(inspection, *child, tool, unfinished);
  } else if (!child->succeeded() && (findings.signals.empty() || unfinished)) {
    inspection.recorder.problem(fmt::format("the GPUs could not be read: {} {}", tool, child->describe()));
  } else if (findings.sources.empty() && findings.signals.empty() &&
             (tool != nvml_source || has_gpu_of(node, nvidia))) {
    inspection.recorder.problem(fmt::format("nothing that {} said of the GPUs was understood", tool));
  }
  list_parts_and_gauges(inspection.sample);
}

}  // namespace gpumend
