#include "simulation/replay/risk.h"

#include <boost/math/special_functions/gamma.hpp>
#include <cmath>

#include "codec/codec.h"
#include "model/hours.h"
#include "simulation/replay/report.h"

namespace gpumend::replay {
namespace {

constexpr double hours_a_year = 365 * 24;

// A stretch of work and its checkpoint are tried until no failure falls in them, with a restart after each failure,
// which may fail too. Daly's formula gives the time that this takes on average. The last stretch needs no checkpoint.
double goodput_at(double interval, double mean_life, const JobPlan& job) {
  const double length = hours(job.length);
  const double checkpoints = std::max(0.0, std::ceil(length / interval * (1 - 1e-12)) - 1);
  double lives = std::expm1((length - checkpoints * interval) / mean_life);
  if (checkpoints > 0) lives += checkpoints * std::expm1((interval + hours(job.checkpoint_takes)) / mean_life);
  return length / (mean_life * std::exp(hours(job.restart) / mean_life) * lives);
}

// For an endless job, that formula's slope is 0 somewhere below the mean life. This job is cut into equal stretches
// of about that length.
double best_interval(double mean_life, const JobPlan& job) {
  double low = 0;
  double high = mean_life;
  for (int round = 0; round < 100; ++round) {
    const double middle = (low + high) / 2;
    const bool too_short = middle / mean_life < -std::expm1(-(middle + hours(job.checkpoint_takes)) / mean_life);
    (too_short ? low : high) = middle;
  }
  const double length = hours(job.length);
  const double stretches = std::max(1.0, std::floor(length / high));
  return std::max({length / stretches, length / (stretches + 1)}, [&](double one, double other) {
    return goodput_at(one, mean_life, job) < goodput_at(other, mean_life, job);
  });
}

std::string roughly(double time) {
  if (time >= 2 * hours_a_year) return fmt::format("{:.1f} years", time / hours_a_year);
  if (time >= 48) return fmt::format("{:.1f} days", time / 24);
  return time >= 2 ? fmt::format("{:.1f} hours", time) : fmt::format("{:.3g} minutes", time * 60);
}

std::string as_percent(double chance) {
  if (chance > 0.995) return "over 99%";
  return chance < 0.005 ? "under 1%" : fmt::format("{:.0f}%", chance * 100);
}

}  // namespace

Result<FailureRate> parse_rate(std::string_view text) {
  const bool percent = text.ends_with('%');
  const std::string_view number = trim(text.substr(0, text.size() - (percent ? 1 : 0)));
  double rate = 0;
  const auto [end, error] = std::from_chars(std::to_address(number.begin()), std::to_address(number.end()), rate);
  if (error != std::errc{} || end != std::to_address(number.end()) || std::isnan(rate) || rate < 1e-9 || rate > 1e4)
    return fail("'{}' is not a yearly rate of failures for one GPU, such as 1% or 0.01", printable(text, 60));
  if (!percent && rate >= 1)
    return fail("'{}' could mean {}% or {:g}%; write the one that you mean", text, text, rate * 100);
  rate /= percent ? 100 : 1;
  return FailureRate{rate, rate, rate, "as given"};
}

FailureRate counted_rate(std::uint64_t faults, std::uint64_t gpus, Duration span) {
  const double gpu_years = static_cast<double>(gpus) * hours(span) / hours_a_year;
  const auto count = static_cast<double>(faults);
  const double high = boost::math::gamma_p_inv(count + 1, 0.975) / gpu_years;
  const std::string origin =
      fmt::format("{}from {} on {} GPUs in {}", faults == 0 ? "at most, " : "", counted(faults, "fault"),
                  grouped(static_cast<double>(gpus)), roughly(hours(span)));
  if (faults == 0) return {high, 0, high, origin};
  return {count / gpu_years, boost::math::gamma_p_inv(count, 0.025) / gpu_years, high, origin};
}

Risk assess_risk(const JobPlan& job, const FailureRate& rate) {
  const double gpu_years = static_cast<double>(job.gpus) * hours(job.length) / hours_a_year;
  const auto chance_at = [&](double yearly) { return -std::expm1(-yearly * gpu_years); };
  const double mean_life = hours_a_year / (rate.mean * static_cast<double>(job.gpus));
  const double best = best_interval(mean_life, job);
  return {chance_at(rate.mean),
          chance_at(rate.low),
          chance_at(rate.high),
          rate.mean * gpu_years,
          mean_life,
          best,
          goodput_at(best, mean_life, job),
          goodput_at(job.checkpoint_every ? hours(std::min(*job.checkpoint_every, job.length)) : best, mean_life, job)};
}

std::string risk_as_text(const JobPlan& job, const FailureRate& rate) {
  const Risk risk = assess_risk(job, rate);
  std::string text = wrapped("", fmt::format("A job of {} GPUs for {}, at a yearly failure rate of {:.4g}% ({}):",
                                             grouped(static_cast<double>(job.gpus)), format_duration(job.length),
                                             rate.mean * 100, rate.origin));
  const auto line = [&](std::string_view label, const std::string& value) {
    text += wrapped(fmt::format("  {:26}", label), value);
  };
  const std::string low = as_percent(risk.chance_low);
  const std::string high = as_percent(risk.chance_high);
  line("Chance of a failure",
       as_percent(risk.chance) + (low == high ? "" : fmt::format(" ({} to {}, with 95% confidence)", low, high)));
  line("Failures to expect", risk.failures < 100 ? fmt::format("{:.2g}", risk.failures) : grouped(risk.failures));
  line("Mean time to failure", roughly(risk.hours_to_failure));
  const bool pays = risk.best_checkpoint_hours < hours(job.length);
  line("Best checkpoint interval",
       pays ? roughly(risk.best_checkpoint_hours) : "none; the job is too short for one to pay");
  line("Expected goodput", fmt::format("{:.2f}% {}{}", risk.best_goodput * 100, pays ? "at that interval" : "with none",
                                       job.checkpoint_every ? fmt::format(", and {:.2f}% at {}", risk.goodput * 100,
                                                                          format_duration(*job.checkpoint_every))
                                                            : ""));
  return text + wrapped("", fmt::format("A checkpoint is taken to stop the job for {}, and a restart for {}.",
                                        format_duration(job.checkpoint_takes), format_duration(job.restart)));
}

std::string risk_as_json(const JobPlan& job, const FailureRate& rate) {
  using codec::Json;
  const Risk risk = assess_risk(job, rate);
  const Json json{{"schema", 1},
                  {"gpus", job.gpus},
                  {"hours", hours(job.length)},
                  {"failures_per_gpu_year", rate.mean},
                  {"rate_origin", rate.origin},
                  {"chance_of_failure", risk.chance},
                  {"expected_failures", risk.failures},
                  {"mean_hours_to_failure", risk.hours_to_failure},
                  {"best_checkpoint_hours", risk.best_checkpoint_hours},
                  {"best_goodput", risk.best_goodput},
                  {"goodput", risk.goodput},
                  {"intervals",
                   {{"failures_per_gpu_year", Json::array({rate.low, rate.high})},
                    {"chance_of_failure", Json::array({risk.chance_low, risk.chance_high})}}}};
  return codec::dump(json, 2) + "\n";
}

}  // namespace gpumend::replay
