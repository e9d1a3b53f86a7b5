#include "probe/tests.h"

#include <algorithm>

namespace gpumend::probe {
namespace {

// Passes the commonest patterns as constants, so that the compiler moves the choice of pattern out of the loop.
template <class Work>
void for_each_word(std::size_t count, Fill fill, const Work& work) {
  const auto run = [&](auto pattern) {
    for (std::size_t i = 0; i < count; ++i) work(i, word_at({pattern, fill.seed}, i));
  };
  if (fill.pattern == Pattern::zeros) return run(std::integral_constant<Pattern, Pattern::zeros>());
  if (fill.pattern == Pattern::noise) return run(std::integral_constant<Pattern, Pattern::noise>());
  if (fill.pattern == Pattern::multiples) return run(std::integral_constant<Pattern, Pattern::multiples>());
  run(fill.pattern);
}

}  // namespace

Result attempt(Part part, const std::function<void(Result&)>& test) {
  Result result{.part = std::move(part)};
  const auto end = [&](Outcome outcome, const std::exception& error) {
    result.outcome = outcome;
    result.detail = error.what();
  };
  try {
    test(result);
  } catch (const WrongResults& error) {
    end(Outcome::wrong, error);
  } catch (const Hang& error) {
    end(Outcome::hung, error);
  } catch (const DeviceError& error) {
    end(error.broken ? Outcome::error : Outcome::unknown, error);
  } catch (const std::exception& error) {
    end(Outcome::unknown, error);
  }
  return result;
}

Results on_all(Parts devices, const std::function<void(std::size_t index, Result&)>& test) {
  std::vector<std::future<Result>> running;
  running.reserve(devices.size());
  for (std::size_t i = 0; i < devices.size(); ++i) {
    running.push_back(std::async(
        std::launch::async, [&, i] { return attempt(devices[i]->part(), [&](Result& result) { test(i, result); }); }));
  }
  Results results;
  results.reserve(devices.size());
  for (auto& each : running) results.push_back(each.get());
  return results;
}

Results check_alive(Parts devices, const std::string& work) {
  Results results = on_all(devices, [&](std::size_t i, Result&) { devices[i]->check_alive(); });
  for (Result& each : results) {
    if (each.outcome != Outcome::pass) each.detail = "in " + work + ", " + each.detail;
  }
  return results;
}

void expect_none(std::uint64_t wrong_words, const std::string& when) {
  if (wrong_words > 0)
    throw WrongResults(std::to_string(wrong_words) + (wrong_words == 1 ? " word was wrong " : " words were wrong ") +
                       when);
}

std::uint64_t count_wrong_on_host(std::span<const std::uint32_t> words, Fill fill) {
  std::uint64_t wrong = 0;
  for_each_word(words.size(), fill,
                [&, data = words.data()](std::size_t i, std::uint32_t word) { wrong += data[i] != word ? 1U : 0U; });
  return wrong;
}

void fill_on_host(std::span<std::uint32_t> words, Fill fill) {
  for_each_word(words.size(), fill, [data = words.data()](std::size_t i, std::uint32_t word) { data[i] = word; });
}

double middle(std::vector<double> values) {
  std::ranges::sort(values);
  return values.empty() ? 0 : values[values.size() / 2];
}

double gigabytes_per_second(std::size_t bytes, double seconds, const std::function<double()>& move) {
  constexpr std::size_t fewest = 3;
  constexpr std::size_t most_kept = 1024;
  // An even sample of the whole run. When it is full, every other time is dropped, and half as many are taken.
  std::vector<double> times;
  std::size_t every = 1;
  const Stopwatch clock;
  for (std::size_t moves = 0; moves < fewest || clock.seconds() < seconds; ++moves) {
    const double time = move();
    if (moves % every == 0) times.push_back(time);
    if (times.size() < most_kept) continue;
    for (std::size_t i = 0; i < most_kept / 2; ++i) times[i] = times[2 * i];
    times.resize(most_kept / 2);
    every *= 2;
  }
  return static_cast<double>(bytes) / middle(times) / 1e9;
}

double timed(const std::function<void()>& work) {
  const Stopwatch clock;
  work();
  return clock.seconds();
}

}  // namespace gpumend::probe
