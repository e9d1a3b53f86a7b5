// What `gpumend-probe --json` prints.

#include "detect/evidence/tools/sweeps.h"
#include "detect/evidence/tools/tool.h"

namespace gpumend {
namespace {

std::string_view signature_for(ComponentKind kind, std::string_view fault) {
  const bool wrong = fault == "wrong-results";
  if (kind == ComponentKind::gpu && fault == "hung") return "gpu-test-hung";
  if (kind == ComponentKind::gpu) return wrong ? "gpu-wrong-results" : "gpu-test-failed";
  return wrong ? "host-wrong-results" : "host-test-failed";
}

void record_sweep(Tree::Value top, Recorder& recorder) {
  recorder.understood("gpumend-probe");
  Sweep sweep = read_probe_sweep(top);
  const SweepResult& result = sweep.result;
  if (result.outcome == SweepOutcome::error)
    recorder.add("collective-failed", {.kind = ComponentKind::network}, {result.detail, top.line()}, "");
  if (result.outcome == SweepOutcome::no_result) recorder.problem("the sweep had no result: " + result.detail);
  if (recorder.findings().sweeps.size() < max_sweeps_per_input) recorder.findings().sweeps.push_back(std::move(sweep));
}

}  // namespace

bool read_probe_json(Tree::Value top, Recorder& recorder) {
  static const FieldTable measures{{"gflops", Measure::multiply_rate},
                                   {"builtin_gflops", Measure::builtin_rate},
                                   {"memory_gbytes", Measure::memory_bandwidth},
                                   {"to_device_gbytes", Measure::copy_to_gpu},
                                   {"from_device_gbytes", Measure::copy_from_gpu},
                                   {"peer_gbytes", Measure::copy_to_peers}};
  if (top["gpumend_sweep"]) record_sweep(top, recorder);
  if (!top["gpumend_probe"]) return static_cast<bool>(top["gpumend_sweep"]);
  recorder.understood("gpumend-probe");
  bool any_ran = false;
  for (const Tree::Value result : top["results"].items()) {
    Reading reading{.part = {.kind = from_name<ComponentKind>(result["kind"].text()).value_or(ComponentKind::host),
                             .pci = to_pci(result["pci"].text()),
                             .uuid = result["uuid"].str(),
                             .name = result["name"].str()},
                    .model = result["model"].str()};
    const std::string test = result["test"].str();
    const std::string_view outcome = result["outcome"].text();
    any_ran = any_ran || outcome != "not-applicable";
    if (outcome == "unknown")
      recorder.problem(fmt::format("the test {} could not run: {}", test, result["detail"].str()));
    if (outcome == "fail") {
      recorder.add(signature_for(reading.part.kind, result["fault"].text()), reading.part,
                   {fmt::format("{}: {}", test, result["detail"].str()), result.line()}, "in " + test);
    }
    if (reading.part.kind != ComponentKind::gpu) continue;
    for (const auto& [name, value] : result["measures"].entries()) {
      if (const auto measure = look_up(measures, name))
        recorder.set(reading, *measure, value.number(),
                     {fmt::format("{}: {} {}", test, name, value.str()), value.line()});
    }
    recorder.keep(reading);
  }
  if (!any_ran) recorder.problem(no_test_applied);
  return true;
}

}  // namespace gpumend
