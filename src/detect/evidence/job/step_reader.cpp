#include "detect/evidence/job/step_reader.h"

#include <algorithm>

#include "base/statistics.h"

namespace gpumend {
namespace {

constexpr std::size_t max_samples = 128;
constexpr std::size_t max_ranks_timed = 4096;
constexpr std::size_t losses_compared = 8;
constexpr double spike_factor = 2;

constexpr auto step_keys = words("time per iteration", "tep_tim", "tep time", "ter_time", "ter time", "teration time",
                                 "time/step", "time/iter", "loss:", "Loss:", "loss=", "loss'", "loss\"", " loss ");

}  // namespace

std::vector<std::string_view> step_keywords() { return {step_keys.begin(), step_keys.end()}; }

bool StepReader::concerns(std::string_view text) {
  return std::ranges::any_of(step_keys, [&](std::string_view key) { return contains(text, key); });
}

StepReader::Seen StepReader::read(const Line& line, std::optional<unsigned> rank) {
  static const Pattern loss =
      pattern(R"((?i)(?:\b|train_)loss['"]?(?: ?[:=]| ) *['"]?(-?\d[\d.]*(?:e[-+]?\d+)?|-?nan\b|-?inf\b))");
  static const Pattern counter = pattern(R"((?i)step|iter|epoch)");
  static const Pattern aside = pattern(R"((?i)\b(?:eval\w*|val|valid\w*)\W+(?:step|iter|batch))");
  if (aside.found_in(line.text)) return {true};
  const auto parts = loss.capture(line.text);
  const bool timed = read_time(line, rank);
  if (!timed && (parts.empty() || !counter.found_in(line.text))) return {};
  if (count_ == 0) counted_rank_ = rank;
  if (rank == counted_rank_) ++count_;
  if (parts.empty()) return {true};
  const auto value = leading_number(parts[1]);
  if (!value) return {true, "job-nan"};
  if (rank != counted_rank_) return {true};
  const double usual = losses_.size() == losses_compared ? median({losses_.begin(), losses_.end()}) : 0;
  losses_.push_back(*value);
  if (losses_.size() > losses_compared) losses_.pop_front();
  return {true, usual > 0 && *value > spike_factor * usual ? "job-loss-spike" : ""};
}

bool StepReader::read_time(const Line& line, std::optional<unsigned> rank) {
  static const Pattern timing = pattern(
      R"((?i)(?:time per iteration|(?:step|iter|iteration)[ _]tim(?:e|ing)(?:_?m?s\b)?|time/(?:step|iter))(?: ?\(m?s\)| in m?s)?['"]?[:= ]+(\d[\d.]*) ?(ms)?)");
  static const Pattern batch = pattern(R"(batch[ _]size: *(\d+))");
  // These count as a step time only on a line with a loss. The rate of a progress bar is an average.
  static const Pattern plain = pattern(R"([ |,]time:? (\d[\d.]*) ?(ms)?)");
  static const Pattern rate = pattern(R"((?:\btps: ([\d,.]+)|([\d.]+) ?(s/it|it/s)))");
  // Ranks that wait for each other all have the same step time. They differ only in how much of it they spend working.
  static const Pattern working =
      pattern(R"((?i)(?:compute|fwd_bwd|forward_backward)[ _]time['"]?[:= ]+(\d[\d.]*) ?(ms)?)");
  auto parts = working.capture(line.text);
  if (parts.empty()) parts = timing.capture(line.text);
  const bool with_loss = contains(line.text, "loss") && !contains(line.text, "%|");
  if (parts.empty() && with_loss) parts = plain.capture(line.text);
  double value = parts.empty() ? 0 : leading_number(parts[1]).value_or(0);
  // Some loops change their unit with the size of the number.
  if (!parts.empty() && !parts[2].empty()) value /= 1000;
  const bool as_rate = parts.empty() && with_loss;
  if (as_rate) parts = rate.capture(line.text);
  if (as_rate && !parts.empty()) {
    std::string digits = fmt::format("{}{}", parts[1], parts[2]);
    std::erase(digits, ',');
    value = leading_number(digits).value_or(0);
    if (parts[3] != "s/it" && value > 0) value = 1 / value;
  }
  if (value < 1e-12 || value > 1e12) return false;
  if (job_->steps.size() >= max_ranks_timed && !job_->steps.contains(rank)) return true;
  StepTimes& times = job_->steps[rank];
  if (const auto size = batch.capture(line.text); !size.empty() && size[1] != times.batch) {
    times = {.batch = printable(size[1], 20)};
  }
  if (times.seen++ % times.stride != 0) return true;
  if (times.samples.size() == max_samples) {
    for (std::size_t i = 0; i < max_samples / 2; ++i) times.samples[i] = times.samples[2 * i];
    times.samples.resize(max_samples / 2);
    times.stride *= 2;
  }
  times.samples.push_back({static_cast<float>(value), static_cast<std::uint32_t>(line.number)});
  return true;
}

}  // namespace gpumend
