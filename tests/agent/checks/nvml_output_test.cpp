#include "agent/checks/nvml_output.h"

#include <random>

#include "support/evidence.h"

namespace gpumend {
namespace {

const std::string first_gpu = R"({"gpus": 1, "driver": "580.95.05"}
{"gpu": 0, "pci": "0000:19:00.0"}
{"gpu": 0, "field": "model", "value": "NVIDIA A10"}
{"gpu": 0, "field": "vbios", "value": "94.02"}
{"gpu": 0, "field": "temperature", "value": 40}
)";
const std::string gpu_done = "{\"gpu\": 0, \"done\": true}\n";

struct NvmlRead {
  Findings findings;
  std::optional<PciAddress> unfinished;
};

NvmlRead read_nvml(std::string_view output) {
  NvmlRead read;
  Recorder recorder(catalog(), read.findings);
  read.unfinished = read_nvml_output(output, recorder);
  return read;
}

std::string with_fields(const std::vector<std::string>& fields) {
  std::string output = first_gpu;
  for (const std::string& each : fields) output += fmt::format("{{\"gpu\": 0, \"field\": {}}}\n", each);
  return output + gpu_done;
}

Assessment assess_nvml(std::string_view output) {
  const NvmlRead read = read_nvml(output);
  return assess(catalog(), {&read.findings, 1});
}

TEST(NvmlOutput, GivesEachValueItsMeaning) {
  for (const auto& [field, expected] : std::vector<std::pair<std::string, std::string>>{
           {R"("recovery_action", "value": 0)", "healthy"},
           {R"("recovery_action", "value": 1)", "gpu-reset-required"},
           {R"("recovery_action", "value": 2)", "node-reboot-required"},
           {R"("recovery_action", "value": 77)", "healthy"},
           {R"("throttle_reasons", "value": 64)", "gpu-overheating"},
           {R"("remap_failed", "value": 1)", "gpu-memory-unrepairable"},
           {R"("remap_failed", "error": "unavailable")", "healthy"},
           {R"("remap_failed", "error": "lost")", "gpu-unreachable"},
           {R"("pcie_width", "error": "reset-required")", "gpu-reset-required"},
           {R"("sm_clock", "error": "unknown")", "gpu-unreadable"},
           {R"("memory_temperature", "error": "unknown")", "healthy"}})
    EXPECT_THAT(found(assess_nvml(with_fields({field}))), ElementsAre(testing::StartsWith(expected))) << field;
}

TEST(NvmlOutput, SumsTheLinksAndQuotesTheFirstThatIsDown) {
  const NvmlRead read =
      read_nvml(with_fields({R"("nvlink_active", "link": 0, "value": 1)", R"("nvlink_active", "link": 1, "value": 0)",
                             R"("nvlink_active", "link": 2, "value": 0)", R"("nvlink_replays", "link": 0, "value": 3)",
                             R"("nvlink_crc_errors", "link": 2, "value": 4)"}));
  const Reading& gpu = read.findings.readings.at(1);
  EXPECT_EQ(gpu.value(Measure::nvlinks_up), 1);
  EXPECT_EQ(gpu.value(Measure::nvlinks_down), 2);
  EXPECT_EQ(gpu.value(Measure::nvlink_errors), 7);
  EXPECT_EQ(gpu.facts.at(Measure::nvlinks_down).text, "NVML: nvlink_active of link 1 is 0");
  EXPECT_EQ(gpu.firmware, "94.02");
}

TEST(NvmlOutput, NamesTheGpuAtWhichItStopped) {
  EXPECT_EQ(read_nvml(first_gpu + R"({"gpu": 0, "fie)").unfinished, to_pci("0000:19:00.0"));
  EXPECT_EQ(read_nvml("a library's warning\n" + first_gpu + gpu_done).unfinished, std::nullopt);
}

TEST(NvmlOutput, ShowsNoFaultWhenCutOffAndOnlyPrintableTextWhenDamaged) {
  const std::string whole = with_fields({R"("remap_failed", "value": 0)", R"("throttle_reasons", "value": 4)"});
  for (std::size_t size = 0; size < whole.size(); size += 3)
    EXPECT_THAT(assess_nvml(whole.substr(0, size)).diagnoses, IsEmpty()) << size;

  const std::vector<std::string> pieces{"\n", "\"", "-1", "1e300", "\\u001b", "\xff", "}", "null", "[", "9"};
  std::mt19937 dice(1);
  for (int round = 0; round < 500; ++round) {
    std::string text = whole;
    for (int i = 0; i < 3; ++i) {
      const std::size_t at = dice() % text.size();
      const std::size_t size = dice() % 3;
      text.replace(at, size, pieces[dice() % pieces.size()]);
    }
    for (const Reading& each : read_nvml(text).findings.readings) {
      EXPECT_EQ(each.model + each.firmware, printable(each.model + each.firmware)) << text;
      for (const auto& [measure, fact] : each.facts) EXPECT_EQ(fact.text, printable(fact.text)) << text;
    }
  }
}

}  // namespace
}  // namespace gpumend
