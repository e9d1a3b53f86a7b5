#include <random>

#include "agent/report_sections.h"
#include "agent/spool.h"
#include "support/support.h"

namespace gpumend {
namespace {

Signal notice_at(std::uint64_t line) {
  return {.signature = "gpu-notice", .xid = static_cast<unsigned>(line), .line = line, .last_line = line};
}

TEST(Delivery, EverySignalGetsThroughOnceWhateverTheLimitOnTheWay) {
  std::minstd_rand dice(1);
  for (int round = 0; round < 50; ++round) {
    const std::size_t limit = 1 + dice() % 20;
    Batch all{{"a", 1 + dice() % 100}};
    for (std::uint64_t line = 1; line <= all.through.position; ++line) all.signals.push_back(notice_at(line));
    std::ranges::shuffle(all.signals, dice);
    Spool spool{{all}};
    ReportSections sections;
    std::uint64_t reported = 0;
    std::size_t taken = 0;
    for (int tries = 0; tries < 1000 && !spool.batches.empty(); ++tries) {
      AgentReport report;
      if (sections.includes(ReportSections::Section::log)) report.batch = spool.front(sections.most_signals());
      sections.prepare(report);
      if (dice() % 10 == 0 || (report.batch && report.batch->signals.size() > limit)) {
        sections.refused();
        continue;
      }
      if (report.batch) {
        for (const Signal& each : report.batch->signals) taken += each.last_line > reported ? 1 : 0;
        reported = report.batch->through.position;
        spool.acknowledge(catalog(), report.batch->through, {});
      }
      sections.accepted(spool.batches.empty());
    }
    EXPECT_EQ(taken, all.signals.size());
  }
}

TEST(Delivery, APartThatNeverGetsThroughIsReportedAndVouchesForNothing) {
  ReportSections sections;
  AgentReport last_accepted;
  for (int tries = 0; tries < 100; ++tries) {
    AgentReport report{.caught_up = true};
    sections.prepare(report);
    if (sections.includes(ReportSections::Section::health)) {
      sections.refused();
    } else {
      sections.accepted(true);
      last_accepted = report;
    }
  }
  EXPECT_FALSE(last_accepted.caught_up);
  EXPECT_THAT(last_accepted.problem, HasSubstr("refused"));
}

TEST(Delivery, WhatWasAcknowledgedCanBeSentAgainAfterManyBoots) {
  Spool spool;
  for (std::uint64_t boot = 1; boot <= 20; ++boot) {
    const LogMark through{std::to_string(boot), boot};
    spool.add(catalog(), {through, {notice_at(boot)}}, {});
    spool.acknowledge(catalog(), through, {});
  }
  EXPECT_EQ(spool.acknowledged.size(), max_acknowledged_batches);
  spool.send_again();
  std::size_t signals = 0;
  for (const Batch& batch : spool.batches) signals += batch.signals.size();
  EXPECT_EQ(signals, 20U);
  EXPECT_EQ(spool.batches.back().signals.size(), 1U) << "no old boot's signal passes for the last boot's";
}

}  // namespace
}  // namespace gpumend
