#include "support/evidence.h"

namespace gpumend {
namespace {

// Ranks 0 and 1 are on n1, and 2 and 3 on n2. The odd ones have the GPU at 0000:5d:00.
std::string job(const std::string& rest) { return sample("job.log") + rest; }

// The stall began at 14:02:11.
std::string timeout(unsigned rank, std::string_view operation = "ALLREDUCE") {
  return fmt::format(
      "[rank{0}]:[E310 14:12:11.400100200 ProcessGroupNCCL.cpp:616] [Rank {0}] Watchdog caught collective operation "
      "timeout: "
      "WorkNCCL(SeqNum=22, OpType={1}, NumelIn=8, NumelOut=8, Timeout(ms)=600000) ran for 600020 milliseconds before "
      "timing out.\n",
      rank, operation);
}
const std::string all_time_out = timeout(0) + timeout(1) + timeout(2) + timeout(3);

std::string retries(std::string_view host, std::string_view peer) {
  return fmt::format(
      "{}:9:9 [0] transport/net_ib.cc:1 NCCL WARN NET/IB: Got completion from peer {}<4011> with "
      "status=IBV_WC_RETRY_EXC_ERR(12) opcode=0 vendor_err=129\n",
      host, peer);
}

std::string kernel(std::string_view time, const std::string& line, std::string_view host = "n2") {
  return fmt::format("Mar 10 {} {} kernel: {}", time, host, line);
}

// "signature [culprits] on hosts; [victims]" of the first diagnosis.
std::string verdict(const Assessment& assessment) {
  if (assessment.diagnoses.empty()) return std::string(name_of(assessment.verdict));
  const Diagnosis& first = assessment.diagnoses.front();
  return fmt::format("{} [{}] on {}; [{}]", first.signature, format_ranges(first.ranks), join(first.hosts, ","),
                     format_ranges(first.victim_ranks));
}
std::string verdict(const std::string& log) { return verdict(assessed(log)); }

TEST(FailedJob, IsPutDownToItsFirstErrorAndNotToThoseWhoWaited) {
  const std::string others = timeout(0) + timeout(1) + timeout(3);
  EXPECT_EQ(verdict(job("[rank2]: KeyError: 'x'\n" + others)), "job-exception [2] on n2; [0-1, 3]");
  EXPECT_EQ(verdict(job(others + "[rank2]: torch.OutOfMemoryError: CUDA out of memory.\n")),
            "job-gpu-out-of-memory [2] on n2; [0-1, 3]");
  EXPECT_EQ(verdict(job("n1:102:7 [1] init.cc:1 NCCL WARN Cuda failure 'out of memory'\n")),
            "job-gpu-out-of-memory [1] on n1; []");
  EXPECT_EQ(verdict("[rank1]: RuntimeError: Connection reset by peer\n[rank0]: ValueError: x\n"),
            "job-exception [0] on ; [1]");
  EXPECT_EQ(verdict("[rank3]: RuntimeError: CUDA error: unspecified launch failure\n"), "job-cuda-error [3] on ; []");
  EXPECT_EQ(verdict(" 50%|##   | 5/10 [00:01<00:01][rank3]: RuntimeError: CUDA error: device-side assert triggered\n"),
            "job-gpu-bug [3] on ; []");
  EXPECT_EQ(verdict("srun: error: n4: task 9: Segmentation fault (core dumped)\n"), "job-crashed [9] on n4; []");
}

TEST(FailedJob, DoesNotGoBackToItsOwnerForAnExceptionThatIsNotTheProgramsOwn) {
  for (const char* exception :
       {"RuntimeError: [gloo] Timed out waiting 1800000ms for recv", "BrokenPipeError: [Errno 32] Broken pipe",
        "pynvml.NVMLError: GPU is lost", "RuntimeError: CUDA unknown error - x",
        "RuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED", "OSError: [Errno 5] Input/output error",
        "subprocess.CalledProcessError: died with SIGKILL"}) {
    EXPECT_GT(assessed(fmt::format("[rank3]: {}\n", exception)).verdict, Verdict::application) << exception;
  }
  EXPECT_EQ(verdict(job("[rank0]: RuntimeError: [Rank 0]: Ranks 2, 3 failed to pass monitoredBarrier in 6 ms\n")),
            "job-rank-stuck [2-3] on n2; []");
  EXPECT_EQ(verdict(job("Exception ignored in: <function x>\nTraceback (most recent call last):\nAssertionError: x\n")),
            "healthy");
  EXPECT_EQ(verdict("[rank9]: Traceback (most recent call last):\n[rank9]: data.BadShard: empty\n"),
            "job-exception [9] on ; []");
}

TEST(FailedJob, IsSettledByTheKernelLogThatItAskedFor) {
  const std::string vague = job("[rank3]: RuntimeError: CUDA error: unspecified launch failure\n");
  EXPECT_EQ(verdict(assessed({{"job.out", vague}, {"kern.log", kernel("14:02:09", xid(31))}})),
            "gpu-application-fault [3] on n2; []");
  EXPECT_EQ(assessed({{"job.out", vague}, {"kern.log", kernel("14:02:09", xid(45))}}).verdict, Verdict::inconclusive);
}

TEST(FailedJob, NamesAPortOrAPeerAsNewerNcclWritesThem) {
  EXPECT_THAT(found(assessed("n2:1:1 [0] x NCCL WARN NET/IB : mlx5_2:1 Got non-fatal async event: port error(10)\n")),
              ElementsAre("job-port-error: port mlx5_2"));
  EXPECT_EQ(verdict("n9:1:1 [0] NCCL INFO Bootstrap : Using eth0:10.0.0.9<0>\n" + retries("n1", "10.0.0.9") +
                    retries("n2", "10.0.0.9")),
            "job-path-lost [] on n9; []");
}

TEST(FailedJob, TakesItsRanksFromFileNamesOrFromTorchrun) {
  EXPECT_EQ(verdict(assessed({{"rank_0.log", "loading\n"}, {"rank_7.log", "IndexError: x\n"}})),
            "job-exception [7] on ; []");
  EXPECT_EQ(assessed({{"rank_0.log", "loading\n"}, {"rank_7.log", "IndexError: x\n"}}).verdict, Verdict::application);
  EXPECT_EQ(verdict("1: IndexError: x\n1: Root Cause (first observed failure):\n1:   host      : n2\n1:   rank      : "
                    "12 (local_rank: 4)\n"),
            "job-exception [12] on n2; []");
}

TEST(FailedJob, WithOnlyTimeoutsBlamesNoOneAndSaysWhatToCollect) {
  const Assessment assessment = assessed(
      job(all_time_out + "[rank1]: RuntimeError: aborted\nsrun: error: n1: task 0: Exited with exit code 1\n"));
  EXPECT_EQ(verdict(assessment), "job-timeout [] on ; [0-3]");
  EXPECT_EQ(assessment.verdict, Verdict::inconclusive);
  EXPECT_EQ(assessment.action, Action::none);
}

TEST(FailedJob, SuspectsARankThatWasSilentOrIdle) {
  EXPECT_EQ(verdict(job(timeout(0) + timeout(1) + timeout(2))), "job-rank-stuck [3] on n2; [0-2]");
  EXPECT_EQ(verdict(job(timeout(0) + timeout(2) + timeout(3) +
                        "[rank1]:[E310 14:12:12.0 x] [PG ID 0 PG GUID 0(default_pg) Rank 1] Received a dump signal due "
                        "to a collective timeout from rank 0. "
                        "Last enqueued NCCL work: 21, last completed NCCL work: 21.\n")),
            "job-rank-stuck [1] on n1; [0, 2-3]");
  EXPECT_EQ(verdict(timeout(12) + timeout(13)), "job-timeout [] on ; [12-13]");
}

TEST(FailedJob, WhoseRanksCalledDifferentCollectivesGoesBackToItsOwner) {
  EXPECT_EQ(verdict(job(timeout(0) + timeout(1, "BROADCAST") + timeout(2) + timeout(3))),
            "job-collectives-differ [1] on n1; [0, 2-3]");
}

TEST(FailedJob, BlamesTheHostThatManyLostAndBothEndsOfOnePair) {
  EXPECT_EQ(verdict(retries("n1", "n9") + retries("n2", "n9") + retries("n9", "n1")), "job-path-lost [] on n9; []");
  EXPECT_EQ(verdict(retries("n1", "n9")), "job-path-lost [] on n1,n9; []");
  EXPECT_THAT(found(assessed(job("[rank2]: KeyError: 'x'\n" + retries("n1", "n2")))),
              ElementsAre("job-exception: the job"));
}

TEST(FailedJob, IsPutDownToANodesFaultAtTheStartOfTheStall) {
  const auto with_kernel = [](const std::string& log) {
    return assessed({{"job.out", job(all_time_out)}, {"kern.log", log}});
  };
  const Assessment then = with_kernel(kernel("14:02:09", xid(79)));
  EXPECT_EQ(verdict(then), "gpu-off-bus [3] on n2; [0-2]");
  EXPECT_EQ(then.diagnoses.size(), 1U);
  EXPECT_THAT(found(with_kernel(kernel("09:00:00", xid(79)))),
              ElementsAre("gpu-off-bus: GPU 0000:5d:00.0", "job-timeout: the job"));
  EXPECT_EQ(with_kernel(kernel("14:02:09", xid(79), "n5")).diagnoses.size(), 2U);
  EXPECT_EQ(verdict(assessed({{"job.out", job(all_time_out)}, {"n2.dmesg", "[9.000000] " + xid(79)}})),
            "gpu-off-bus [3] on n2; [0-2]");
}

TEST(FailedJob, ComparesAnOutageWithWhatItsNcclTolerates) {
  const auto after = [](int seconds, const std::string& log) {
    const std::string port = "mlx5_core 0000:5e:00.0 ib2: Link ";
    return assessed({{"job.out", log},
                     {"kern.log", kernel("14:02:00", port + "down\n") +
                                      kernel(fmt::format("14:02:{:02}", seconds), port + "up\n")}});
  };
  const std::string old = job(all_time_out);
  EXPECT_EQ(verdict(after(12, old)), "job-link-outage [2-3] on n2; [0-1]");
  EXPECT_THAT(after(12, old).diagnoses.at(0).summary, HasSubstr("down for 12 s, and NCCL 2.21 retries for 7.52 s"));
  EXPECT_THAT(notes(after(5, old)), HasSubstr("should not have ended the job"));
  EXPECT_EQ(after(12, with(old, "2.21.5", "2.23.4")).verdict, Verdict::inconclusive);
  EXPECT_EQ(after(31, with(old, "2.21.5", "2.23.4")).verdict, Verdict::degraded);
  EXPECT_THAT(notes(after(31, old + "NCCL INFO NCCL_IB_TIMEOUT set by environment to 22.\n")),
              HasSubstr("retries for 120 s"));
}

std::string steps(int count, double time, double loss = 2.0, std::string_view before = "") {
  std::string log;
  for (int i = 0; i < count; ++i)
    log += fmt::format("{}step {} | loss: {} | step_time: {:.3f}\n", before, i, loss, time + (i % 3 * 0.01));
  return log;
}

TEST(RunningJob, SurvivesErrorsThatItCaught) {
  EXPECT_EQ(verdict("ValueError: x\n" + steps(9, 1)), "healthy");
  EXPECT_EQ(verdict("ValueError: x\n" + steps(9, 1) + timeout(0)), "job-timeout [] on ; [0]");
  EXPECT_EQ(
      verdict(
          steps(9, 1) +
          "slurmstepd: error: *** JOB 1 ON n1 CANCELLED AT 2026-03-10T14:02:11 ***\nsrun: error: n1: task 0: Killed\n"),
      "healthy");
}

TEST(RunningJob, HasSlowedOnlyIfItStaysSlow) {
  EXPECT_EQ(verdict(steps(50, 1) + steps(50, 1.3)), "job-slowed [] on ; []");
  EXPECT_EQ(assessed(steps(50, 1) + steps(50, 1.3)).diagnoses.at(0).evidence.at(0).line, 51U);
  EXPECT_EQ(verdict(steps(9000, 1) + steps(2000, 1.3)), "job-slowed [] on ; []");
  EXPECT_EQ(verdict(steps(1, 30) + steps(50, 1) + steps(2, 9) + steps(50, 1) + steps(1, 9)), "healthy");
  EXPECT_EQ(verdict(steps(50, 1) + steps(20, 2) + steps(10, 1)), "healthy");
  EXPECT_EQ(verdict(steps(50, 1, 2, "batch size: 8 ") + steps(50, 2, 2, "batch size: 16 ")), "healthy");
}

TEST(RunningJob, ShowsItsSlowRankByTheTimeThatEachComputes) {
  std::string log;
  for (int i = 0; i < 24; ++i)
    log += fmt::format("[rank{}]: step 1 step_time=1.5 compute_time={}\n", i % 4, i % 4 == 1 ? 1.45 : 0.8);
  EXPECT_EQ(verdict(log), "job-rank-lags [1] on ; [0, 2-3]");
}

TEST(RunningJob, IsTimedInOtherTrainersWordsButNotInItsEvaluation) {
  for (const auto& [fast, slow] : {std::pair{"loss: 2.1 tps: 6,000", "loss: 2.1 tps: 3,000"},
                                   {"loss 2.1, time 300.1ms", "loss 2.1, time 1.1s"},
                                   {"loss 2.1 | 2.0 it/s", "loss 2.1 | 1.5 s/it"}}) {
    std::string log;
    for (int i = 0; i < 40; ++i) log += fmt::format("step {} {}\n", i, i < 20 ? fast : slow);
    EXPECT_EQ(verdict(log), "job-slowed [] on ; []") << fast;
  }
  EXPECT_EQ(verdict(steps(50, 1) + steps(9, 3, 2, "eval ")), "healthy");
}

TEST(RunningJob, NamesTheRankThatLagsAndTheGpuThatExplainsIt) {
  const std::string log = job(steps(9, 1, 2, "[rank0]: ") + steps(9, 1, 2, "[rank1]: ") +
                              steps(9, 1.5, 2, "[rank2]: ") + steps(9, 1, 2, "[rank3]: "));
  EXPECT_EQ(verdict(log), "job-rank-lags [2] on n2; [0-1, 3]");
  EXPECT_EQ(verdict(assessed({{"job.out", log}, {"n2-smi.txt", sample("smi-hw-thermal-slowdown.txt")}})),
            "gpu-overheating [2] on n2; [0-1, 3]");
}

TEST(Numbers, AreBlamedOnAMemoryErrorOnlyJustAfterOne) {
  const auto after = [](const std::string& last, const std::string& log) {
    return assessed(
        {{"job.out", job(steps(9, 1) + "2026-03-10 14:05:00 step 9 | loss: " + last + "\n")}, {"kern.log", log}});
  };
  const std::string contained = xid(94, "Contained: SM (0x1). RST: No, D-RST: No");
  EXPECT_EQ(verdict(after("nan", kernel("14:02:00", contained))), "job-numbers-corrupted [3] on n2; []");
  EXPECT_EQ(verdict(after("9.5", kernel("14:02:00", xid(48)))), "gpu-ecc-uncorrectable [3] on n2; []");
  EXPECT_EQ(after("9.5", kernel("03:00:00", contained)).action, Action::watch);
  EXPECT_EQ(verdict(after("nan", kernel("14:02:00", "eth0: up\n"))), "job-diverged [] on ; []");
  EXPECT_EQ(verdict(steps(9, 1) + "step 9 | loss: nan\n"), "job-nan [] on ; []");
}

// `states` has a letter for each of collectives 1, 2 and so on: c if it is complete, s if it is only scheduled.
TextFile dump(unsigned rank, std::string_view states, std::string_view last_operation = "all_reduce") {
  std::vector<std::string> entries;
  entries.reserve(states.size());
  for (std::size_t i = 0; i < states.size(); ++i) {
    entries.push_back(fmt::format(
        R"({{"process_group": ["0", "default_pg"], "collective_seq_id": {}, "profiling_name": "nccl:{}", "input_sizes": [[8]], "state": "{}"}})",
        i + 1, i + 1 == states.size() ? last_operation : "all_reduce", states[i] == 'c' ? "completed" : "scheduled"));
  }
  return {fmt::format("trace_{}.json", rank),
          fmt::format(R"({{"version": "2.9", "pg_config": {{"0": {{"ranks": "[0, 1, 2, 3]"}}}}, "entries": [{}]}})",
                      join(entries, ","))};
}

TEST(FlightRecorders, NameTheRankThatTheOthersWaitFor) {
  EXPECT_EQ(verdict(assessed({dump(0, "ccs"), dump(1, "cc"), dump(2, "ccs"), dump(3, "ccs")})),
            "job-rank-stuck [1] on ; [0, 2-3]");
  EXPECT_EQ(verdict(assessed({dump(0, "ccs"), dump(1, "ccs"), dump(3, "ccs")})), "job-rank-stuck [2] on ; [0-1, 3]");
  EXPECT_EQ(verdict(assessed({dump(0, "ccs"), dump(1, "ccs"), dump(2, "ccs"), dump(3, "css")})),
            "job-rank-stuck [3] on ; [0-2]");
  EXPECT_EQ(verdict(assessed({dump(0, "cs"), dump(1, "cs", "broadcast"), dump(2, "cs"), dump(3, "cs")})),
            "job-collectives-differ [1] on ; [0, 2-3]");
}

TEST(FlightRecorders, NameNoOneWithoutGrounds) {
  EXPECT_EQ(verdict(assessed({dump(0, "cs"), dump(1, "cs"), dump(2, "cs"), dump(3, "cs")})),
            "job-timeout [] on ; [0-3]");
  EXPECT_EQ(verdict(assessed(std::vector{dump(0, "cs")})), "job-timeout [] on ; [0]");
  EXPECT_EQ(verdict(assessed({dump(0, "cc"), dump(1, "cc")})), "healthy");
  EXPECT_THAT(notes(assessed(dump(0, "cs").text)), HasSubstr("whose name ends in its rank"));
}

TEST(JobLog, NeverCallsForMoreThanAValidation) {
  for (const auto& entry : catalog().messages(LogOrigin::job).entries) {
    const Signature& signature = *catalog().find(entry.signature);
    EXPECT_TRUE(signature.ladder.empty() || signature.ladder.front() == Action::validate) << signature.name;
  }
}

}  // namespace
}  // namespace gpumend
