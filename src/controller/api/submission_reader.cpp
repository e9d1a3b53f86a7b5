#include "controller/api/submission_reader.h"

#include "bundle/bundle.h"
#include "bundle/files.h"
#include "platform/log.h"

namespace gpumend {
namespace {

constexpr std::size_t max_findings = 30'000;

}  // namespace

void SubmissionReader::read(Submission submission) {
  std::size_t lane = 0;
  while (lane + 1 < lane_count && submission.body.size() > lanes_.at(lane).limits.allowance) ++lane;
  enqueue(lane, std::move(submission));
}

void SubmissionReader::enqueue(std::size_t lane, Submission submission) {
  std::unique_lock lock(mutex_);
  Lane& own = lanes_.at(lane);
  std::size_t all = 0;
  for (const auto& [submitter, queue] : own.waiting) all += queue.size();
  const auto theirs = own.waiting.find(submission.submitter);
  // No submitter may take the last quarter of the places.
  if (all >= own.most_waiting || (theirs != own.waiting.end() && theirs->second.size() * 4 >= own.most_waiting * 3)) {
    lock.unlock();
    return submission.turn_away();
  }
  std::deque<Submission>& queue = own.waiting[submission.submitter];
  queue.push_back(std::move(submission));
  lock.unlock();
  workers_.at(lane_count - 1 - lane).run([this, lane](const std::stop_token& stop) { read_next(lane, stop); });
}

SubmissionReader::Submission SubmissionReader::take_next(Lane& lane) {
  const std::scoped_lock lock(mutex_);
  auto next = lane.waiting.upper_bound(lane.last_served);
  if (next == lane.waiting.end()) next = lane.waiting.begin();
  lane.last_served = next->first;
  Submission submission = std::move(next->second.front());
  next->second.pop_front();
  if (next->second.empty()) lane.waiting.erase(next);
  return submission;
}

void SubmissionReader::read_next(std::size_t lane, const std::stop_token& stop) {
  Submission submission = take_next(lanes_.at(lane));
  std::shared_ptr<const Assessment> assessment;
  try {
    Bundle bundle(*catalog_, lanes_.at(lane).limits, max_findings);
    const ByteSource bytes = bytes_of(submission.body);
    bundle.add("", true, [&] { return stop.stop_requested() ? fail("the controller is stopping") : bytes(); });
    if (!bundle.outgrew_limits() || lane + 1 == lane_count)
      assessment = std::make_shared<const Assessment>(bundle.assess());
  } catch (const std::exception& error) {  // whatever a user sends, the fleet must stay watched
    log_error(fmt::format("cannot judge submitted evidence: {}", error.what()));
    return submission.done(nullptr);
  }
  if (!assessment) return enqueue(lane + 1, std::move(submission));
  submission.done(assessment);
}

}  // namespace gpumend
