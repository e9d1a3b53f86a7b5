// Inputs with very many kinds of signal. bench/ has their speed; these show that indexes change no answer.

#include <random>

#include "detect/evidence/indexes.h"
#include "support/evidence.h"

namespace gpumend {
namespace {

TEST(SignalIndex, FoldsAsASearchThroughAllDoes) {
  std::mt19937 dice(1);
  std::vector<Signal> searched;
  std::vector<Signal> indexed;
  SignalIndex index;
  for (std::uint64_t line = 0; line < 2000; ++line) {
    Signal signal{.signature = dice() % 2 == 0 ? "a" : "b", .host = std::to_string(dice() % 20), .last_line = line};
    signal.component.name = std::to_string(dice() % 3);
    if (dice() % 2 == 0) signal.component.pci = PciAddress{0, static_cast<std::uint8_t>(dice() % 3), 0, 0};
    fold(searched, signal);
    index.fold(indexed, signal);
  }
  EXPECT_TRUE(indexed == searched);
}

TEST(ReadingIndex, FindsWhatASearchThroughAllDoes) {
  std::mt19937 dice(1);
  std::vector<Reading> readings;
  ReadingIndex index;
  const auto sometimes = [&] { return dice() % 2 == 0 ? std::to_string(dice() % 8) : ""; };
  for (int round = 0; round < 2000; ++round) {
    Reading reading;
    reading.host = sometimes();
    reading.part.name = sometimes();
    reading.part.uuid = sometimes();
    if (dice() % 2 == 0) reading.part.pci = PciAddress{0, static_cast<std::uint8_t>(dice() % 8), 0, 0};
    const auto searched = std::ranges::find_if(readings, [&](const Reading& each) {
      return each.host == reading.host && may_be_same(each.part, reading.part);
    });
    const std::size_t place = index.find(readings, reading.host, reading.part, ReadingIndex::Prefer::first);
    ASSERT_EQ(place, searched - readings.begin()) << round;
    if (place < readings.size()) {
      index.update(readings, place, reading);
    } else {
      readings.push_back(reading);
    }
  }
}

TEST(ManyHosts, KeepTheGravestFaultsAndTheirOwnBoots) {
  std::string log;
  const auto line = [&](int host, const std::string& message) {
    log += fmt::format("Mar 10 14:02:11 n{} kernel: {}", host, message);
  };
  line(0, xid(79));
  line(1, xid(79));
  for (int host = 2; host < 12'000; ++host) line(host, xid(13));
  line(1, "Linux version 6.8.0 (x)\n");
  line(12'000, xid(79));
  const Assessment assessment = assessed(log);
  std::vector<std::string> faulty;
  for (const Diagnosis& each : assessment.diagnoses) {
    if (each.verdict == Verdict::faulty) faulty.push_back(each.host);
  }
  EXPECT_THAT(faulty, ElementsAre("n0", "n12000"));
  EXPECT_THAT(notes(assessment), HasSubstr("only 4096 kinds of signal were kept"));
}

TEST(OneHost, WithTooManyKindsOverSeveralFilesKeepsTheGravestAndSaysSo) {
  std::vector<TextFile> files{{"a"}, {"b"}};
  for (unsigned domain = 1; domain < 5000; ++domain)
    files[domain % 2].text += fmt::format("n1: NVRM: Xid (PCI:{:04x}:01:00): 13, x\n", domain);
  files.push_back({"c", "n1: " + xid(79)});
  const Assessment assessment = assessed(files);
  EXPECT_EQ(assessment.diagnoses.front().signature, "gpu-off-bus");
  EXPECT_THAT(notes(assessment), HasSubstr("n1: only 4096 kinds of signal were judged"));
}

}  // namespace
}  // namespace gpumend
