#include "controller/api/submission_reader.h"

#include <future>

#include "bundle/files.h"
#include "bundle/zip_writer.h"
#include "support/support.h"

namespace gpumend {
namespace {

// A submission's `done` runs on its lane's thread, so one that waits there stands for one that takes long to read.
class SubmissionLanes : public testing::Test {
 protected:
  void TearDown() override { release(); }

  void hold_lane_of(const std::string& body) {
    auto held = std::make_shared<std::promise<void>>();
    reader.read({"job", body,
                 [held, gate = opened](const std::shared_ptr<const Assessment>&) {
                   held->set_value();
                   gate.wait();
                 },
                 [] { FAIL(); }});
    held->get_future().wait();
  }

  void release() {
    if (!std::exchange(released, true)) gate.set_value();
  }

  // The verdict, with how many were answered before it; or "turned away".
  std::future<std::string> submit(const std::string& submitter, const std::string& body) {
    auto answer = std::make_shared<std::promise<std::string>>();
    reader.read({submitter, body,
                 [this, answer](const std::shared_ptr<const Assessment>& assessment) {
                   answer->set_value(fmt::format("{} after {}", assessment->verdict, answered++));
                 },
                 [answer] { answer->set_value("turned away"); }});
    return answer->get_future();
  }

  const std::string small = xid(79);
  const std::string large = std::string(810U << 10U, '\n') + xid(79);
  std::promise<void> gate;
  std::shared_future<void> opened = gate.get_future();
  bool released = false;
  std::atomic<int> answered = 0;
  SubmissionReader reader{catalog()};
};

TEST_F(SubmissionLanes, AnswerASmallSubmissionWhileLargeOnesOfTheSameTokenWait) {
  hold_lane_of(large);
  auto waiting = submit("job", large);
  EXPECT_EQ(submit("job", small).get(), "faulty after 0");
  release();
  EXPECT_EQ(waiting.get(), "faulty after 1");
}

TEST_F(SubmissionLanes, MoveOnWhatUnpacksToMoreThanItSeemedAndReadAllOfIt) {
  ZipWriter zip(large.size());
  must(zip.add("dmesg", bytes_of(large)));
  const std::string packed = must(zip.finish());
  ASSERT_LT(packed.size(), 10'000U);
  hold_lane_of(large);
  auto waiting = submit("job", packed);
  EXPECT_EQ(submit("job", small).get(), "faulty after 0");
  release();
  EXPECT_EQ(waiting.get(), "faulty after 1");
}

TEST_F(SubmissionLanes, LeaveRoomAndATurnForAnotherSubmitter) {
  hold_lane_of(small);
  std::vector<std::future<std::string>> flood;
  flood.reserve(70);
  for (int i = 0; i < 70; ++i) flood.push_back(submit("job", small));
  EXPECT_EQ(flood.back().get(), "turned away");
  auto other = submit("operator", small);
  release();
  EXPECT_EQ(other.get(), "faulty after 0");
}

}  // namespace
}  // namespace gpumend
