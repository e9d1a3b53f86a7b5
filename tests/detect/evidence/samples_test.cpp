// What must hold for every sample, however it is wrapped or damaged.

#include <random>

#include "detect/evidence/keywords.h"
#include "detect/evidence/reader.h"
#include "fuzz/targets.h"
#include "support/evidence.h"

namespace gpumend {
namespace {

std::string each_line(const std::string& text, const std::string& before, const std::string& after) {
  std::string out;
  for (const std::string_view line : split(text, '\n')) out += fmt::format("{}{}{}", before, line, after);
  return out;
}

std::string utf16(const std::string& text) {
  std::string out = "\xff\xfe";
  for (const char c : text) out.append(1, c).append(1, '\0');
  return out;
}

std::vector<TextFile> text_samples() {
  auto all = all_samples();
  std::erase_if(all, [](const TextFile& each) { return each.name.starts_with("dump_"); });
  return all;
}

TEST(EverySample, GivesTheSameAnswerHoweverItsLinesAreDressed) {
  for (const auto& [name, text] : text_samples()) {
    const auto plain = found(assessed(text));
    const std::map<std::string, std::string> forms{{"CRLF", each_line(text, "", "\r\n")},
                                                   {"BOM", "\xef\xbb\xbf" + text},
                                                   {"UTF-16", utf16(text)},
                                                   {"colours", each_line(text, "\x1b[31m", "\x1b[0m\n")},
                                                   {"torchrun", each_line(text, "[default0]:", "\n")},
                                                   {"srun", each_line(text, " 3: ", "\n")},
                                                   {"pdsh", each_line(text, "node7: ", "\n")},
                                                   {"indented", each_line(text, "    ", "\n")},
                                                   {"blank lines", each_line(text, "", "\n\n")},
                                                   {"a prompt", "$ sudo some-tool\n" + text}};
    for (const auto& [form, dressed] : forms) EXPECT_EQ(found(assessed(dressed)), plain) << name << " with " << form;
  }
}

Findings read_filtered(std::string_view text, std::size_t chunk) {
  LineFilter filter(catalog());
  EvidenceReader reader(catalog(), filter, "log", 0);
  for (std::size_t at = 0; at < text.size(); at += chunk) reader.feed(text.substr(at, chunk));
  return reader.finish();
}

TEST(EverySample, IsFoundAtItsLineInALongLog) {
  const std::string filler = each_line(std::string(400, '\n'), "[0.100000] usb 1-1: new device", "\n");
  for (const auto& [name, text] : text_samples()) {
    const std::string log = fmt::format("{0}{1}\n{0}", filler, text);
    const Assessment whole = assessed(log);
    for (const std::size_t chunk : {997U, 1U << 20U}) {
      const Findings findings = read_filtered(log, chunk);
      const Assessment filtered = assess(catalog(), {&findings, 1});
      EXPECT_LT(findings.lines, 800U) << name;
      EXPECT_TRUE(filtered.diagnoses == whole.diagnoses) << name;
      EXPECT_EQ(oddities(filtered), oddities(whole)) << name;
    }
  }
}

TEST(EverySample, KeepsItsFaultWhenPastedAfterAnyHealthyOutput) {
  for (const char* healthy : {"gpu-burn.txt", "perftest.txt", "smartctl.txt", "amd-smi.json", "redfish-power.json",
                              "h200-gpu.csv", "h200-table.txt", "perfquery.txt"}) {
    for (const auto& [name, text] : text_samples()) {
      const Assessment alone = assessed(text);
      if (alone.diagnoses.empty()) continue;
      const Assessment pasted = assessed(sample(healthy) + "\n$ next\n" + text);
      ASSERT_FALSE(pasted.diagnoses.empty()) << name << " after " << healthy;
      EXPECT_EQ(pasted.diagnoses.front().signature, alone.diagnoses.front().signature) << name << " after " << healthy;
    }
  }
}

TEST(HealthySample, NeverShowsAFaultWhenCutOff) {
  for (const auto& [name, text] : all_samples()) {
    if (assessed(text).verdict != Verdict::healthy || name.starts_with("stale-") || name.starts_with("redfish-"))
      continue;
    for (std::size_t size = 0; size < text.size(); size += 1 + (text.size() / 300)) {
      EXPECT_LE(assessed(text.substr(0, size)).verdict, Verdict::inconclusive) << name << " cut at " << size;
    }
  }
}

TEST(Keyword, IsLongEnoughToBeFound) {
  for (const std::string& each : keywords(catalog())) EXPECT_GE(each.size(), shortest_keyword) << each;
}

TEST(EveryParser, KeepsItsPromisesOnSeededDamage) {
  const auto samples = all_samples();
  const std::vector<std::string> pieces{"\n",   "\r", " ",  ":",     "|",   "\x1b]0;x\x07",
                                        "\xff", "-1", "0",  "1e999", "nan", "99999999999999999999",
                                        "{",    "]",  "\"", "<",     "#012"};
  std::mt19937 dice(1);
  const auto below = [&](std::size_t limit) { return dice() % (limit + 1); };
  for (int round = 0; round < 6; ++round) {
    for (const auto& [name, whole] : samples) {
      std::string text = whole.substr(0, 6000);
      for (int i = 0; i < round * 2; ++i) {
        const std::string& other = samples[below(samples.size() - 1)].text;
        text.replace(below(text.size()), below(6),
                     i % 3 == 2 ? other.substr(below(other.size()), 200) : pieces[below(pieces.size() - 1)]);
      }
      for (const auto& [target, run] : fuzz_targets())
        EXPECT_NO_THROW(run(text)) << target << " on " << name << " in round " << round;
    }
  }
}

}  // namespace
}  // namespace gpumend
