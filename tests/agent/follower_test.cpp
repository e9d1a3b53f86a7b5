#include "agent/follower.h"

#include <poll.h>
#include <sys/stat.h>

#include "agent/state.h"
#include "agent/task.h"
#include "support/support.h"

namespace gpumend {
namespace {

class Following : public testing::Test {
 protected:
  void SetUp() override {
    root.write("dev/kmsg", "");
    set_boot("a");
  }
  void set_boot(const std::string& id) const { root.write("proc/sys/kernel/random/boot_id", id + "\n"); }
  void restart(const LogMark& split = {}) {
    follower.emplace(must(Follower::open(catalog(), root.path, follower ? follower->cursor() : Cursor(), split)));
  }
  void use_a_pipe() const {
    std::filesystem::remove(root / "dev/kmsg");
    ASSERT_EQ(::mkfifo((root / "dev/kmsg").c_str(), 0600), 0);
  }
  // "boot:xid*count" for each signal, "lost N" for a gap, and "|" between batches.
  std::string news() {
    std::vector<std::string> words;
    do {
      for (const Batch& batch : follower->advance()) {
        if (!words.empty()) words.emplace_back("|");
        for (const Signal& each : batch.signals) {
          words.push_back(fmt::format("{}:{}*{}{}", batch.through.boot, each.xid.value_or(0), each.count,
                                      each.component.serial.empty() ? "" : "#" + each.component.serial));
        }
        if (batch.lost > 0) words.push_back(fmt::format("lost {}", batch.lost));
      }
    } while (!follower->at_end() && follower->problem().empty());
    return join(words, " ");
  }
  [[nodiscard]] bool woken() const {
    pollfd watched{follower->descriptor(), POLLIN, 0};
    return ::poll(&watched, 1, 0) == 1;
  }
  static std::string record(int sequence, const std::string& line, int priority = 4) {
    return fmt::format("{},{},1000,-;{}", priority, sequence, line);
  }

  TempFolder root;
  std::optional<Follower> follower;
};

TEST_F(Following, IsWokenByTheKernelAndNeedsNoTimer) {
  restart();
  EXPECT_EQ(news(), "");
  EXPECT_FALSE(woken());
  EXPECT_FALSE(follower->poll_interval());
  root.append("dev/kmsg", xid(13) + xid(13) + xid(79));
  EXPECT_TRUE(woken());
  EXPECT_EQ(news(), "a:13*2 a:79*1");
}

TEST_F(Following, GoesOnFromItsCursorAndStillKnowsTheSerialNumbers) {
  root.append("dev/kmsg", "NVRM: GPU at PCI:0000:5d:00: GPU-1\nNVRM: GPU Board Serial Number: 42\n" + xid(13));
  restart();
  EXPECT_EQ(news(), "a:13*1#42");
  root.append("dev/kmsg", xid(79));
  restart();
  EXPECT_EQ(news(), "a:79*1#42");
  restart();
  EXPECT_EQ(news(), "");
}

TEST_F(Following, WaitsForTheRestOfALine) {
  restart();
  root.append("dev/kmsg", "NVRM: Xid (PCI:0000:5d:00): 11");
  EXPECT_EQ(news(), "");
  root.append("dev/kmsg", "9, x\n");
  EXPECT_EQ(news(), "a:119*1");
}

TEST_F(Following, EndsABatchAtThePointOfEnrolment) {
  root.append("dev/kmsg", xid(79) + xid(79) + xid(79));
  restart({"a", 2});
  EXPECT_EQ(news(), "a:79*2 | a:79*1");
}

TEST_F(Following, SurvivesTruncationRewritingAndRotation) {
  root.append("dev/kmsg", xid(13));
  restart();
  news();
  root.write("dev/kmsg", xid(31) + xid(31));
  EXPECT_EQ(news(), "a:31*2");
  root.append("dev/kmsg", xid(43));
  std::filesystem::rename(root / "dev/kmsg", root / "dev/kmsg.1");
  root.write("dev/kmsg", xid(79));
  EXPECT_EQ(news(), "a:43*1 | a:79*1");
  EXPECT_EQ(follower->cursor().mark.position, 5U);
}

TEST_F(Following, NeverChargesAnOldLineToANewBoot) {
  root.append("dev/kmsg", xid(79));
  restart();
  news();
  for (const std::string boot : {"b", "c"}) {
    set_boot(boot);
    EXPECT_EQ(news(), "");
    root.write("dev/kmsg", "");
    EXPECT_EQ(news(), "");
    root.append("dev/kmsg", xid(79));
    EXPECT_EQ(news(), boot + ":79*1");
  }
}

TEST_F(Following, SeesTheVerySameLineAgainInANewBoot) {
  root.append("dev/kmsg", xid(79));
  restart();
  news();
  std::filesystem::last_write_time(root / "dev/kmsg", std::filesystem::last_write_time(root / "dev/kmsg") + 1s);
  set_boot("b");
  restart();
  EXPECT_EQ(news(), "b:79*1");
}

TEST_F(Following, SaysWhyItCannotReadAndRecovers) {
  std::filesystem::remove(root / "dev/kmsg");
  restart();
  news();
  EXPECT_THAT(follower->problem(), HasSubstr("No such file"));
  root.write("dev/kmsg", xid(79));
  EXPECT_EQ(news(), "a:79*1");
}

TEST_F(Following, ADeviceReportsGapsAndSkipsWhatUsersWrote) {
  use_a_pipe();
  restart();
  root.append("dev/kmsg", record(0, xid(13)) + " SUBSYSTEM=pci\n" + record(1, xid(79), 12) + record(7, xid(31)));
  EXPECT_EQ(news(), "a:13*1 a:31*1 lost 5");
  restart();
  root.append("dev/kmsg", record(7, xid(31)) + record(8, xid(48)));
  EXPECT_EQ(news(), "a:48*1");
}

Batch batch(const std::string& boot, std::uint64_t position, const std::string& lines) {
  return {{boot, position}, read_log(lines).signals};
}

TEST(Spool, FoldsWhatWaitsAndLeavesWhatWasSentAsItIs) {
  Spool spool;
  spool.add(catalog(), batch("a", 1, xid(13)), {});
  spool.front_sent = true;
  for (std::uint64_t position = 2; position <= 1000; ++position)
    spool.add(catalog(), batch("a", position, xid(13)), {});
  ASSERT_EQ(spool.batches.size(), 2U);
  EXPECT_EQ(spool.batches[0].signals.at(0).count, 1U);
  EXPECT_EQ(spool.batches[1].signals.at(0).count, 999U);
}

TEST(Spool, StaysWithinItsBoundKeepsTheWorstAndCountsTheRest) {
  Spool spool;
  for (unsigned i = 0; i < 100; ++i) spool.add(catalog(), batch(std::to_string(i), 1, xid(13)), {});
  for (unsigned i = 0; i < 1000; ++i) spool.add(catalog(), batch("last", i, xid(1000 + i)), {});
  spool.add(catalog(), batch("last", 1000, xid(79)), {});
  EXPECT_EQ(spool.batches.size(), max_batches);
  EXPECT_EQ(spool.batches.back().signals.size(), max_signals_per_batch);
  EXPECT_EQ(spool.batches.back().signals.front().xid, 79U);
  std::uint64_t accounted = 0;
  for (const Batch& each : spool.batches) {
    accounted += each.lost;
    for (const Signal& signal : each.signals) accounted += signal.count;
  }
  EXPECT_EQ(accounted, 1101U);
}

TEST(AgentState, IsRefusedIfItIsAnotherNodesOrNewerAndStartedAfreshIfDamaged) {
  const TempFolder folder;
  must(save_state(folder.path, {.node = node_named("n1")}, true, Durability::survives_the_process));
  EXPECT_THAT(error_of(load_state(folder.path, node_named("n2"))), HasSubstr("belongs to the node n1"));
  folder.write("state.json", R"({"format": 2})");
  EXPECT_THAT(error_of(load_state(folder.path, node_named("n1"))), HasSubstr("newer"));
  folder.write("state.json", "");
  EXPECT_FALSE(must(load_state(folder.path, node_named("n1"))).enrolled_at);
}

TEST(Checks, ThatCannotRunAreNeitherAPassNorAFailure) {
  const auto outcome = [](const std::string& check) {
    const auto node = std::make_shared<const NodeView>(
        NodeView{catalog(), must(parse_health_settings({"agent.yaml", "checks: {c: " + check + "}"}, "/", catalog())),
                 "/nowhere"});
    Watch watch(node, {});
    return TaskRunner(*node, watch, "/nowhere").run({}, {}).value_or(CheckRun()).results.back().outcome;
  };
  EXPECT_EQ(outcome("{run: ['true']}"), CheckOutcome::pass);
  EXPECT_EQ(outcome("{run: ['false']}"), CheckOutcome::fail);
  EXPECT_EQ(outcome("{run: [sh, -c, no-such-program]}"), CheckOutcome::unknown);
  EXPECT_EQ(outcome("{run: [./no-such-program]}"), CheckOutcome::unknown);
  EXPECT_EQ(outcome("{run: [sleep, '60'], timeout: 50ms}"), CheckOutcome::unknown);
}

}  // namespace
}  // namespace gpumend
