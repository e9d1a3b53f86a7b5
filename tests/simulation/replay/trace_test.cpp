#include "simulation/replay/trace.h"

#include <random>

#include "engine/rig.h"
#include "simulation/replay/dates.h"

namespace gpumend::replay {
namespace {

using testing::Contains;

const Descriptions& descriptions() {
  static const Descriptions all = must(Descriptions::read(catalog(), std::nullopt));
  return all;
}

Result<Trace> trace_from(const std::string& text) { return read_trace({"t", text}, descriptions()); }

// "1h n1 gpu-off-bus 30m", with the cure where the trace knows it.
std::vector<std::string> listed(const Trace& trace) {
  std::vector<std::string> lines;
  lines.reserve(trace.faults.size());
  for (const TracedFault& each : trace.faults) {
    lines.push_back(fmt::format("{} {} {} {}", format_duration(each.start), each.node.str(), each.signature->name,
                                each.cure   ? std::string(name_of(*each.cure))
                                : each.open ? format_duration(*each.open)
                                            : "-"));
  }
  return lines;
}

std::string event(const char* node, double day, const char* type, const char* description) {
  return fmt::format(
      R"({{"node_id": "{}", "event_time": {}, "event_type": "fault_{}", "fault_type": {{"Class": "GPU", "Desc": "{}"}}}})",
      node, day, type, description);
}

TEST(Trace, PairsEventsByNodeAndDescription) {
  const Trace trace = must(trace_from(
      fmt::format("[{},{},{},{}]", event("a", 1, "start", "GPU Lost"), event("a", 1.5, "start", "Unknown Error"),
                  event("a", 1.75, "end", "Unknown Error"), event("a", 3, "end", "GPU Lost"))));
  EXPECT_THAT(listed(trace), ElementsAre("1d a gpu-off-bus 2d", "1d12h a node-failed 6h"));
  EXPECT_THAT(trace.notes, IsEmpty());
}

TEST(Trace, NotesEventsThatAreUnpairedOutOfOrderOrUnknown) {
  const Trace trace =
      must(trace_from(fmt::format("[{},{},{},{}]", event("a", 2, "end", "GPU Lost"), event("a", 1, "start", "GPU Lost"),
                                  event("b", 3, "end", "GPU Lost"), event("c", 4, "start", "Gremlins"))));
  EXPECT_THAT(listed(trace), ElementsAre("1d a gpu-off-bus 1d", "4d c node-failed -"));
  EXPECT_THAT(trace.notes,
              testing::UnorderedElementsAre(HasSubstr("put in order (event 2)"),
                                            HasSubstr("no start before it is left out (event 3)"),
                                            HasSubstr("'Gremlins' is taken for a failure of unknown cause"),
                                            HasSubstr("heaviest cure (event 4)")));
}

TEST(Trace, ATableReadsTheSameHoweverItWasSaved) {
  for (const char* text :
       {"node,start,end,fault\na,2026-03-13T10:00:00Z,2026-03-13T10:30:00Z,GPU Lost\nb,2026-03-14,2026-03-16,Xid 119\n",
        "\xef\xbb\xbfHost;Started;Ended;Description\r\na;13.03.2026 10:00;13.03.2026 10:30;gpu lost\r\n"
        "b;14.03.2026;16.03.2026;gpu-gsp-timeout\r\n;;;\r\n",
        "Faults in March\n\nfault\tnode\tstart\thours\nGPU Lost\ta\t3/13/2026 10:00 "
        "AM\t0,5\nXID-119\tb\t3/14/2026\t48\n",
        "node,date,time,duration,fault\na,13 Mar 2026,11:00+01:00,0:30,GPU Lost\nb,\"March 14, 2026\",0:00,2d,Xid "
        "119\n",
        "NodeName|TimeStart|TimeEnd|Reason\na|2026-03-13T10:00:00|2026-03-13T10:30:00|GPU Lost\n"
        "b|2026-03-14T00:00:00|2026-03-16T00:00:00|Xid 119\n",
        "node,start date,start time,end date,end time,fault\na,03.13.2026,10:00,03.13.2026,10:30,GPU Lost\n"
        "b,2026-03-14,,2026-03-16,,Xid 119\n",
        "node,time,event,fault\na,1773396000,start,GPU Lost\na,1773397800,end,GPU Lost\n"
        "b,1773446400,start,Xid 119\nb,1773619200,end,Xid 119\n"}) {
    EXPECT_THAT(listed(must(trace_from(text))), ElementsAre("0s a gpu-off-bus 30m", "14h b gpu-gsp-timeout 2d"))
        << text;
  }
}

TEST(Trace, SaysWhatItLeftOutOrAssumed) {
  const Trace trace = must(trace_from(
      "Our faults\nnode,start,fault,cure,owner\na,4/3/2026,GPU Lost,Power Cycle,x\nb,13/3/2026,,reboot,y\n"));
  EXPECT_THAT(listed(trace), ElementsAre("0s a gpu-off-bus power-cycle", "9d b node-failed reboot"));
  EXPECT_THAT(trace.notes,
              testing::UnorderedElementsAre(HasSubstr("'owner' is not used"), HasSubstr("left out (row 1)"),
                                            HasSubstr("with the day first"), HasSubstr("no description")));
}

TEST(Trace, SaysHowItReadWhatIsInDoubt) {
  const Trace trace = must(trace_from("node,start,end,duration,fault\na,03.04.26,04.04.26,5d,GPU Lost\n"));
  EXPECT_THAT(listed(trace), ElementsAre("0s a gpu-off-bus 1d"));
  EXPECT_THAT(trace.notes, testing::UnorderedElementsAre(HasSubstr("come last in its date (row 2)"),
                                                         HasSubstr("with the day first"), HasSubstr("does not agree")));
  EXPECT_THAT(listed(must(trace_from("node,start,end,fault\na,03.04.2026,03.20.2026,GPU Lost\n"))),
              ElementsAre("0s a gpu-off-bus 16d"));
}

TEST(Trace, IsRefusedWithTheRowAndTheCause) {
  const std::pair<const char*, const char*> rows[] = {
      {"a,soon,,x", "t: row 2: 'soon' is not a time"},
      {"a,2026-02-30,,x", "row 2: '2026-02-30' is not a time"},
      {"a,,,x", "row 2: the time is missing"},
      {",2026-03-10,,x", "row 2: the node is missing"},
      {"a,2026-03-10,2026-03-09,x", "row 2: it ends before it starts"},
      {"a,3/4/2026,,x", "row 2: no date shows whether the day or the month comes first"},
      {"a,13/4/2026,,x\nb,4/13/2026,,x", "row 3: '4/13/2026' has its day and month the other way round than row 2"},
      {"a,2026-03-10,,x\nb,12,,x", "row 3: dates and numbers of days are mixed"},
      {"a,2006-03-10,,x\nb,2026-03-10,,x", "row 3: it reaches more than ten years"},
      {"a,2026-03-10,,x,y", "row 2: it has more cells than the header"},
      {"a,2026-03-10,,\"x", "row 2: a quote is not closed"}};
  for (const auto& [row, cause] : rows)
    EXPECT_THAT(error_of(trace_from(fmt::format("node,start,end,fault\n{}\n", row))), HasSubstr(cause));

  const std::pair<const char*, const char*> files[] = {
      {" \n", "it is empty"},
      {"PK\x03\x04", "save the table as CSV"},
      {"node,fault\na,x", "there is no column 'start'"},
      {"node,day,open,fault\na,1,5,x", "row 2: '5' has no unit"},
      {"node,day,minutes,fault\na,1,\"1,440\",x", "could mean 1440 or 1.440"},
      {"node,start,end_hours,fault\na,1,25,x", "another unit than the start"},
      {"{}", "expected a JSON list"},
      {"[7]", "event 1: the key 'node_id' is missing"},
      {R"([{"kind": 7}])", "item 1:"}};
  for (const auto& [text, cause] : files) EXPECT_THAT(error_of(trace_from(text)), HasSubstr(cause));
}

TEST(Dates, AreReadInTheUsualSpellings) {
  const Duration expected = std::chrono::sys_days(std::chrono::year(2026) / 3 / 10).time_since_epoch() + 18h;
  for (const char* text :
       {"2026-03-10T18:00:00Z", "2026-03-10 18:00:00.000", "2026/03/10 13:00 -0500", "20260310180000", "202603101800",
        "2026031018", "20260310T190000+0100", "20260310T18:00", "Tue, 10 Mar 2026 18:00:00 GMT",
        "Tue Mar 10 18:00:00 UTC 2026", "March 10th, 2026 at 6:00 pm", "10-Mar-26 18:00", "1773165600", "1773165600000",
        "46091.75"}) {
    const Moment moment = must(parse_moment(text, std::nullopt));
    EXPECT_EQ(moment.day_first, expected) << text;
    EXPECT_EQ(moment.month_first, expected) << text;
  }
  for (const char* text : {"26-03-10", "1,440", "20261310100000", "2026-03-10 18:00 CEST", "2026-03-10 25:00",
                           "March 2026", "-1", "nan", "1e300"})
    EXPECT_FALSE(parse_moment(text, std::nullopt)) << text;
}

TEST(Dates, KeepBothReadingsOnlyWhereTheDayCouldBeTheMonth) {
  std::mt19937 dice(1);
  for (int round = 0; round < 300; ++round) {
    const std::chrono::sys_days day(std::chrono::days(11'000 + (dice() % 20'000)));
    const std::chrono::year_month_day date(day);
    const int year = static_cast<int>(date.year());
    const auto month = static_cast<unsigned>(date.month());
    const auto of_month = static_cast<unsigned>(date.day());
    for (const std::string& text : {fmt::format("{}/{}/{}", of_month, month, year),
                                    fmt::format("{:02}.{:02}.{:02}", of_month, month, year % 100)}) {
      const Moment moment = must(parse_moment(text, std::nullopt));
      EXPECT_EQ(moment.day_first, day.time_since_epoch()) << text;
      EXPECT_EQ(moment.month_first.has_value(), of_month <= 12) << text;
      EXPECT_EQ(moment.dotted, moment.short_year) << text;
    }
  }
  for (const char* text : {"30/2/2026", "3/4/6", "3/4/202", "2026/3/104", "10 Marsh 2026"})
    EXPECT_FALSE(parse_moment(text, std::nullopt)) << text;
  EXPECT_TRUE(parse_moment("Tues 8 Sept 2026", std::nullopt));
}

TEST(Descriptions, TakeASitesOwnWords) {
  const auto with = [](const char* text) { return Descriptions::read(catalog(), TextFile{"d.yaml", text}); };
  const Descriptions own = must(with("掉卡: gpu-off-bus\nGPU Lost: gpu-hung"));
  EXPECT_EQ(own.find("掉卡")->name, "gpu-off-bus");
  EXPECT_EQ(own.find("过热"), nullptr);
  EXPECT_EQ(own.find("gpu lost")->name, "gpu-hung");
  EXPECT_THAT(error_of(with("Lost: gpu-of-bus")), HasSubstr("d.yaml:1"));
}

TEST(Generated, FaultsComeAtLlamasRates) {
  const std::vector nodes(2048, node_named("n1"));
  const Trace trace = must(generate_trace(catalog(), nodes, 8, 100 * 54 * 24h, 1));
  const auto of_memory =
      std::ranges::count(trace.faults, catalog().find("gpu-ecc-uncorrectable"), &TracedFault::signature);
  EXPECT_NEAR(static_cast<double>(trace.faults.size()) / 100, 419, 8);
  EXPECT_NEAR(static_cast<double>(of_memory) / 100, 72, 3);
}

class History : public Rig {
 protected:
  Trace traced() { return must(trace_of_history(history, descriptions())); }
};

TEST_F(History, GivesEachFaultTheRepairThatEndedIt) {
  start();
  pass(1h);
  machines["n1"].survives = off_bus;
  machines["n1"].cure = Action::power_cycle;
  log("n1", off_bus);
  pass(1h);
  log("n2", off_bus);
  pass(1h);
  EXPECT_THAT(listed(traced()), ElementsAre("1h n1 gpu-off-bus power-cycle", "2h n2 gpu-off-bus reboot"));
  EXPECT_EQ(traced().fleet, 10U);
}

TEST_F(History, CountsARelapseWithItsFault) {
  start();
  log("n1", off_bus);
  pass(1h);
  log("n1", off_bus);
  pass(1h);
  EXPECT_THAT(listed(traced()), ElementsAre("0s n1 gpu-off-bus power-cycle"));
  EXPECT_THAT(traced().notes, Contains(HasSubstr("came back")));
}

TEST_F(History, OfObserveModeHasAFaultOpenUntilTheNextBoot) {
  settings.policy.mode = Mode::observe;
  start();
  log("n1", off_bus);
  log("n2", off_bus);
  pass(2h);
  reboot("n1");
  EXPECT_THAT(listed(traced()), ElementsAre("0s n1 gpu-off-bus 2h", "0s n2 gpu-off-bus -"));
  EXPECT_THAT(traced().notes, ElementsAre(HasSubstr("no end")));
}

TEST_F(History, OfObserveModeKnowsThatARebootDidNotCure) {
  settings.policy.mode = Mode::observe;
  start();
  for (int i = 0; i < 2; ++i) {
    log("n1", off_bus);
    pass(10min);
    reboot("n1");
  }
  EXPECT_THAT(listed(traced()), ElementsAre("0s n1 gpu-off-bus 20m"));
  EXPECT_EQ(traced().faults.at(0).at_least, Action::power_cycle);
}

}  // namespace
}  // namespace gpumend::replay
