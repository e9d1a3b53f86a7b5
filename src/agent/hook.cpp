#include "agent/hook.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/text.h"
#include "platform/clock.h"

namespace gpumend {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view heading = "gpumend verdict 1";
constexpr Duration stale_after = 10min;
constexpr Duration longest_wait = 10s;
// The scheduler was read a moment before the test was asked for, and a job may have started since.
constexpr Duration recent = 5s;
constexpr Duration between_polls = 10ms;

void touch(const fs::path& path) {
  if (const auto file = open_file(path, O_WRONLY | O_CREAT)) ::futimens(file->get(), nullptr);
}

std::optional<fs::file_time_type> changed(const fs::path& path) {
  std::error_code error;
  const auto time = fs::last_write_time(path, error);
  return error ? std::nullopt : std::optional(time);
}

}  // namespace

fs::path default_state_folder(const fs::path& root) { return root / "var/lib/gpumend-agent"; }

Result<> write_verdict(const fs::path& folder, const std::string& boot, const CachedVerdict& cached) {
  const NodeVerdict& said = cached.verdict;
  auto written = replace_file(folder / "verdict",
                              fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n", heading, boot, said.verdict, said.standing,
                                          cached.unacknowledged ? "unheard" : "heard", printable(said.summary)),
                              Durability::survives_the_process);
  // On a full disk, an old verdict would go on turning jobs away.
  if (std::error_code error; !written) fs::remove(folder / "verdict", error);
  return written;
}

Result<CachedVerdict> read_verdict(const fs::path& folder, const fs::path& root) {
  const fs::path path = folder / "verdict";
  const auto text = read_file(path, 8192);
  if (!text) return fail("the agent has left no verdict: {}", text.error().message);
  const auto lines = split(*text, '\n');
  const bool known = lines.size() >= 6 && lines[0] == heading;
  const auto verdict = known ? from_name<Verdict>(lines[2]) : std::nullopt;
  const auto standing = known ? from_name<Standing>(lines[3]) : std::nullopt;
  if (!verdict || !standing) return fail("{} is damaged, or from another version", path.string());
  if (lines[1] != printable(trim(read_file(root / "proc/sys/kernel/random/boot_id", 4096).value_or("")), 64))
    return fail("the agent's verdict is from an earlier boot");
  if (changed(path) < fs::file_time_type::clock::now() - stale_after)
    return fail("the agent's verdict is over {} old, so the agent is not running", format_duration(stale_after));
  return CachedVerdict{{*standing, *verdict, printable(lines[5])}, lines[4] == "unheard"};
}

void note_refusal(const fs::path& folder) { touch(folder / "refused"); }

bool refusal_noted(const fs::path& folder) { return changed(folder / "refused").has_value(); }

bool forget_refusal(const fs::path& folder) {
  std::error_code error;
  fs::remove(folder / "refused", error);
  return !refusal_noted(folder);
}

// The hook touches the mark and then tests the lock. The test takes the lock and then reads the mark. So at least one
// of them sees the other.
bool stop_test_for_job(const fs::path& folder) {
  touch(folder / "job-started");
  const auto lock = open_file(folder / "testing", O_RDONLY);
  for (const Instant end = steady_clock() + longest_wait; lock && ::flock(lock->get(), LOCK_SH | LOCK_NB) != 0;) {
    if (steady_clock() >= end) return false;
    std::this_thread::sleep_for(between_polls);
  }
  return true;
}

JobStartWatcher::JobStartWatcher(const fs::path& folder, std::stop_source stop) {
  if (auto lock = open_file(folder / "testing", O_RDWR | O_CREAT)) lock_ = std::move(*lock);
  const bool locked = lock_ && ::flock(lock_.get(), LOCK_EX | LOCK_NB) == 0;
  const fs::path mark = folder / "job-started";
  const auto last = changed(mark);
  if (!locked || last > fs::file_time_type::clock::now() - recent) stop.request_stop();
  watcher_ = std::jthread([mark, last, stop = std::move(stop)](const std::stop_token& over) mutable {
    while (!over.stop_requested() && changed(mark) == last) std::this_thread::sleep_for(between_polls);
    if (!over.stop_requested()) stop.request_stop();
  });
}

}  // namespace gpumend
