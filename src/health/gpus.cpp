#include "evidence/reader.h"
#include "health/nvml_child.h"
#include "health/passive.h"
#include "platform/process.h"

namespace gpumend {
namespace {

Findings read_output(const Catalog& catalog, std::string_view output) {
  Skimmer skimmer(catalog);
  EvidenceReader reader(catalog, skimmer, "gpus", max_output_bytes);
  reader.feed(output);
  Findings findings = reader.finish();
  findings.remarks.clear();
  return findings;
}

// The GPU whose lines come last is the one that it was asking about.
void note_hang(const Completion& child, Recorder& recorder) {
  static const Pattern heading = pattern(R"((?s).*\nGPU ([0-9A-F:.]+)\n(.*))");
  const auto parts = heading.capture(child.output);
  const bool finished = parts.empty() || contains(parts[2], "(UUID: ");
  recorder.understood("NVML");
  recorder.add("gpu-query-hung", {.kind = ComponentKind::gpu, .pci = finished ? std::nullopt : to_pci(parts[1])},
               {"NVML " + child.ending});
}

}  // namespace

Findings look_at_gpus(const NodeView& node) {
  const bool real = node.root == "/";
  const std::string library =
      real ? "libnvidia-ml.so.1" : (std::filesystem::absolute(node.root) / "usr/lib/libnvidia-ml.so.1").string();
  auto child = run_process({.arguments = {node.agent, "nvml", library}, .timeout = node.deadline});
  const bool nvml = !child || child->exit_code != exit_no_nvml;
  if (!nvml) {
    const bool nvidia = has_gpu_of(node, "0x10de");
    if (!nvidia && !has_gpu_of(node, "0x1002")) return {.file = "gpus"};
    std::vector<std::string> tool =
        nvidia ? std::vector<std::string>{"nvidia-smi", "-q"} : std::vector<std::string>{"amd-smi", "metric", "--json"};
    if (!real) tool.front() = std::filesystem::absolute(node.root) / "usr/bin" / tool.front();
    child = run_process({.arguments = tool, .timeout = node.deadline});
  }
  Findings findings = read_output(*node.catalog, child ? child->output : "");
  Recorder recorder(*node.catalog, findings);
  if (!child) {
    recorder.problem("the node has a GPU, and nothing to ask about it: " + child.error().message);
  } else if (nvml && !child->exit_code && child->ending.starts_with("did not finish")) {
    note_hang(*child, recorder);
  } else if (!child->succeeded() && findings.signals.empty()) {
    recorder.problem("the GPUs could not be read: it " + child->describe());
  } else if (findings.sources.empty() && (!nvml || has_gpu_of(node, "0x10de"))) {
    recorder.problem("nothing that it said of the GPUs was understood");
  }
  if (nvml && findings.sources.erase("nvidia-smi") > 0) recorder.understood("NVML");
  return findings;
}

}  // namespace gpumend
