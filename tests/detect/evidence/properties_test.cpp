#include <rapidcheck.h>

#include "detect/diagnosis/assessment.h"
#include "detect/evidence/line_splitter.h"
#include "support/support.h"

namespace gpumend {
namespace {

// Pieces of real lines, so that random texts get deep into the parsers.
rc::Gen<std::string> shuffled_log() {
  const auto piece = rc::gen::oneOf(rc::gen::elementOf(std::vector<std::string>{"\n",
                                                                                "\r",
                                                                                " ",
                                                                                "[",
                                                                                "]",
                                                                                ":",
                                                                                ",",
                                                                                "4,1,2,-;",
                                                                                "<4>",
                                                                                "12.000000",
                                                                                "Mar 10 ",
                                                                                "14:02:11 ",
                                                                                "Tue ",
                                                                                "n1 ",
                                                                                "kernel: ",
                                                                                "kern  :warn  : ",
                                                                                "2025-01-21T02:21:33",
                                                                                "+00:",
                                                                                "NVRM: ",
                                                                                "NVRM: Xid (PCI:",
                                                                                "0000:5d:00",
                                                                                "): ",
                                                                                "79, ",
                                                                                "154, ",
                                                                                "74, ",
                                                                                "pid=",
                                                                                "name=",
                                                                                "nvidia-nvswitch0: SXid (",
                                                                                "NVRM: The NVIDIA GPU ",
                                                                                "NVRM: GPU ",
                                                                                "\x1b[",
                                                                                "#012",
                                                                                "-- Reboot --\n",
                                                                                "Linux version 6.",
                                                                                "99999999999999999999",
                                                                                xid(48),
                                                                                xid(45, "x", "1a")}),
                                    rc::gen::resize(3, rc::gen::string<std::string>()));
  return rc::gen::map(rc::gen::container<std::vector<std::string>>(piece),
                      [](const auto& all) { return join(all, ""); });
}

bool holds(const std::function<void()>& property) {
  ::setenv("RC_PARAMS", "seed=1 max_success=1500", 0);  // NOLINT(concurrency-mt-unsafe): no other thread runs
  return rc::check(property);
}

TEST(AnyText, GivesAnAnswerThatIsSafeToPrint) {
  EXPECT_TRUE(holds([] {
    const Findings findings = read_log(*shuffled_log());
    for (const Diagnosis& diagnosis : assess(catalog(), {&findings, 1}).diagnoses) {
      RC_ASSERT(diagnosis.summary == printable(diagnosis.summary));
      RC_ASSERT(diagnosis.evidence.front().text == printable(diagnosis.evidence.front().text));
      if (takes_node_out(diagnosis.action())) RC_ASSERT(diagnosis.ladder.back() == Action::ticket);
    }
  }));
}

TEST(AnyText, SplitsIntoTheSameLinesWhereverItsChunksEnd) {
  EXPECT_TRUE(holds([] {
    const std::string text = *shuffled_log();
    const auto lines_of = [&](std::size_t chunk) {
      std::vector<std::string> lines;
      LineSplitter splitter;
      const auto keep_lines = [&] {
        while (const auto line = splitter.next()) lines.push_back(fmt::format("{}: {}", line->number, line->text));
      };
      for (std::size_t at = 0; at < text.size(); at += chunk) {
        splitter.feed(std::string_view(text).substr(at, chunk));
        keep_lines();
      }
      splitter.feed_end();
      keep_lines();
      return lines;
    };
    RC_ASSERT(lines_of(*rc::gen::inRange<std::size_t>(1, 9)) == lines_of(text.size()));
  }));
}

}  // namespace
}  // namespace gpumend
