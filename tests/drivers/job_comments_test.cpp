#include "codec/slurm/job_comments.h"

#include <random>

#include "support/support.h"

namespace gpumend {
namespace {

std::string comment_line(const std::string& id, const std::string& comment) {
  return fmt::format("{:40}{:512}\n", id, comment.substr(0, 512));
}

TEST(JobComments, GiveEachJobItsOwnLastCheckpoint) {
  std::vector<SlurmJob> jobs{{{.id = "1"}}, {{.id = "2_3"}}, {{.id = "4"}}, {{.id = "5"}}};
  must(take_checkpoints(comment_line("1", "project=x gpumend-checkpointed=5 gpumend-checkpointed=7") +
                            comment_line("2_3", "gpumend-checkpointed=9,local") +
                            comment_line("4", "gpumend-checkpointed=9,locl") +
                            comment_line("5", std::string(489, 'x') + " gpumend-checkpointed=9,local"),
                        jobs));
  EXPECT_EQ(jobs[0].job.checkpointed, Time(7s));
  EXPECT_FALSE(jobs[0].job.checkpoint_local);
  EXPECT_TRUE(jobs[1].job.checkpoint_local);
  EXPECT_FALSE(jobs[2].job.checkpointed);
  EXPECT_FALSE(jobs[3].job.checkpointed) << "it was cut before ',local'";
  EXPECT_THAT(error_of(take_checkpoints("1 gpumend-checkpointed=5\n", jobs)), HasSubstr("width"));
}

TEST(JobComments, NoCommentSpeaksForAnotherJob) {
  const std::vector<std::string> pieces{"\n", " ", "2", std::string(39, ' '), "gpumend-checkpointed=9 "};
  std::minstd_rand dice(1);
  for (int round = 0; round < 500; ++round) {
    std::string comment;
    for (auto count = dice() % 60; count > 0; --count) comment += pieces[dice() % pieces.size()];
    std::vector<SlurmJob> jobs{{{.id = "1"}}, {{.id = "2"}}};
    must(take_checkpoints(comment_line("1", comment) + comment_line("2", "(null)"), jobs));
    EXPECT_FALSE(jobs[1].job.checkpointed);
  }
}

}  // namespace
}  // namespace gpumend
