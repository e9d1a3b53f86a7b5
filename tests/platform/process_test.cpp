#include "platform/process.h"

#include <thread>

#include "platform/clock.h"
#include "platform/file.h"
#include "support/support.h"

namespace gpumend {
namespace {

Invocation shell(const std::string& script, Duration timeout = 30s) { return {{"sh", "-c", script}, timeout}; }

Invocation supervised(Invocation invocation) {
  invocation.supervised = true;
  return invocation;
}

TEST(Process, GivesItsExitCodeAndLastWords) {
  EXPECT_EQ(must(run_process(shell("echo out; echo one >&2; echo two >&2; exit 7"))).describe(), "exited with 7: two");
}

TEST(Process, ThatCannotStartIsAnErrorAndNotAnExit) {
  EXPECT_THAT(error_of(run_process({{"/no/such/program"}, 1s})), HasSubstr("cannot run /no/such/program"));
  EXPECT_THAT(error_of(run_process(supervised({{"/no/such/program"}, 30s}))), HasSubstr("cannot run /no/such/program"));
}

TEST(Process, IsKilledWithItsChildrenAtTheDeadline) {
  const Completion completion = must(run_process(shell("sleep 60 & echo $!; wait", 500ms)));
  EXPECT_EQ(completion.ending, "did not finish within 500ms");
  const auto child = [&] { return read_file(fmt::format("/proc/{}/cmdline", trim(completion.output))).value_or(""); };
  // A killed process ends only when it next runs.
  for (int tries = 0; tries < 1000 && child().starts_with("sleep"); ++tries) std::this_thread::sleep_for(10ms);
  EXPECT_THAT(child(), Not(HasSubstr("sleep")));
}

TEST(Process, UnderASupervisorEndsAsItWouldWithout) {
  EXPECT_EQ(must(run_process(supervised(shell("echo two >&2; exit 7")))).describe(), "exited with 7: two");
  EXPECT_EQ(must(run_process(supervised(shell("kill $$")))).ending, "was killed by signal 15");
  EXPECT_EQ(must(output_of(supervised(shell("sleep 2 & echo started")))), "started\n");
}

TEST(Process, ASupervisorThatWasStartedAheadGetsTheFolderTheEnvironmentAndEachArgumentWhole) {
  keep_a_supervisor_ready();
  const std::string long_text(100'000, 'x');
  const std::string with_nul("a\0B=2", 5);
  for (int run = 0; run < 3; ++run) {
    const Invocation command{.arguments = {"sh", "-c", R"(echo "$PWD $A$B $# [$1] ${#2} ${#3} ${#4} $5")", "sh", "",
                                           long_text, long_text, long_text, with_nul},
                             .timeout = 30s,
                             .folder = "/proc",
                             .environment = {"A=1", "B*"}};
    EXPECT_EQ(must(output_of(supervised(command))), "/proc 1 5 [] 100000 100000 100000 a\n");
  }
  EXPECT_THAT(error_of(run_process(supervised({{"true"}, 30s, "/no/such/folder"}))), HasSubstr("cannot run true"));
}

TEST(Process, DoesNotOutliveASupervisorThatIsKilled) {
  const Completion completion =
      must(run_process(supervised(shell("echo $$; sleep 0.5; kill -9 $PPID; exec sleep 60"))));
  EXPECT_THAT(completion.ending, HasSubstr("its supervisor was stopped"));
  const std::string stat = fmt::format("/proc/{}/stat", trim(completion.output));
  const auto runs = [&] { return !contains(read_file(stat).value_or(") Z"), ") Z"); };
  for (const Instant end = steady_clock() + 10s; runs() && steady_clock() < end;) std::this_thread::sleep_for(10ms);
  EXPECT_FALSE(runs());
}

TEST(Process, UnderASupervisorIsKilledWithDescendantsThatLeftItsGroup) {
  const Completion completion = must(run_process(supervised(shell("(setsid sleep 60 & echo $!); sleep 60", 2s))));
  EXPECT_TRUE(completion.hung);
  ASSERT_NE(completion.output, "");
  EXPECT_THAT(read_file(fmt::format("/proc/{}/cmdline", trim(completion.output))).value_or(""),
              Not(HasSubstr("sleep")));
}

TEST(Process, IsNotWaitedForOnceOnlyItsDaemonHoldsTheOutput) {
  EXPECT_EQ(must(output_of(shell("sleep 2 & echo started", 1s))), "started\n");
}

TEST(Process, ThatFloodsItsOutputIsAnError) {
  EXPECT_THAT(error_of(output_of(shell("head -c 9000000 /dev/zero"))), HasSubstr("printed more than"));
}

TEST(Process, GetsTheEnvironmentAsAsked) {
  Invocation invocation = shell("echo \"$A:$HOME\"");
  invocation.environment = {"A=1", "HO*"};
  EXPECT_EQ(must(output_of(invocation)), "1:\n");
}

}  // namespace
}  // namespace gpumend
