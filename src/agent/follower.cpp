#include "agent/follower.h"

#include <thread>

#include "agent/spool.h"
#include "platform/file.h"

namespace gpumend {
namespace {

// A stand-in reboot changes two files, one after the other. A real one restarts the agent.
constexpr Duration stand_in_reboot = 200ms;
constexpr Duration between_tries = 250ms;

}  // namespace

Follower::Follower(const Catalog& catalog, const std::filesystem::path& root, Cursor cursor, LogMark split)
    : catalog_(&catalog),
      log_path_(root / "dev/kmsg"),
      boot_path_(root / "proc/sys/kernel/random/boot_id"),
      cursor_(std::move(cursor)),
      split_(std::move(split)),
      reader_(catalog, KernelLogReader::Source::live) {}

Result<Follower> Follower::open(const Catalog& catalog, const std::filesystem::path& root, Cursor cursor,
                                LogMark split) {
  Follower follower(catalog, root, std::move(cursor), std::move(split));
  auto boot = follower.boot_id();
  if (!boot) {
    std::this_thread::sleep_for(stand_in_reboot);
    boot = follower.boot_id();
  }
  const auto opened = boot.and_then([&](const std::string& id) { return follower.open_source(id); });
  if (!opened) return failure(opened);
  return follower;
}

Result<std::string> Follower::boot_id() const {
  const auto text = read_file(boot_path_, 4096);
  if (!text) return failure(text);
  if (trim(*text).empty()) return fail("{} is empty", boot_path_.string());
  return printable(trim(*text), 64);
}

Result<> Follower::open_source(const std::string& boot) {
  const bool new_boot = boot != cursor_.mark.boot;
  std::error_code error;
  const auto status = std::filesystem::status(log_path_, error);
  numbered_ = is_character_file(status) || is_fifo(status);
  const auto says_something = [catalog = catalog_](std::string_view line) {
    KernelLogReader trial(*catalog, KernelLogReader::Source::live);
    trial.read(line, 1);
    return !trial.take().signals.empty();
  };
  auto source =
      numbered_ ? open_device_log(log_path_)
                : open_file_log(log_path_, boot_path_, {cursor_.file, cursor_.mark.position, new_boot}, says_something);
  if (!source) return failure(source);
  source_ = std::move(*source);
  if (new_boot) cursor_ = {.mark = {boot, 0}};
  reader_ = KernelLogReader(*catalog_, KernelLogReader::Source::live);
  last_sequence_.reset();
  lost_ = 0;
  return {};
}

std::optional<Duration> Follower::poll_interval() const {
  if (!problem_.empty()) return between_tries;
  if (!at_end_) return Duration{};
  return source_->needs_polling() ? std::optional(between_tries) : std::nullopt;
}

std::vector<Batch> Follower::advance() {
  std::vector<Batch> batches;
  auto boot = boot_id();
  if (!boot || *boot != cursor_.mark.boot) {
    std::this_thread::sleep_for(stand_in_reboot);
    boot = boot_id();
  }
  const auto reached_end =
      boot.and_then([&](const std::string& id) { return id == cursor_.mark.boot ? Result<>() : open_source(id); })
          .and_then([&] {
            return source_->read(
                [&](std::string_view line, std::uint64_t position) { take_line(line, position, batches); });
          });
  end_batch(batches);
  at_end_ = reached_end.value_or(false);
  problem_ = reached_end ? "" : reached_end.error().message;
  if (reached_end) cursor_.file = source_->cursor();
  // If the boot changed meanwhile, the descriptor will not wake for it again. The next round reads the new boot's log.
  if (at_end_ && !numbered_ && boot_id().value_or("") != cursor_.mark.boot) at_end_ = false;
  return batches;
}

void Follower::take_line(std::string_view line, std::uint64_t position, std::vector<Batch>& batches) {
  std::uint64_t& read = cursor_.mark.position;
  const bool known = position <= read;
  const bool passes_split = split_.boot == cursor_.mark.boot && read <= split_.position && position > split_.position;
  if (known != replaying_ || passes_split) end_batch(batches);
  replaying_ = known;

  if (numbered_ && !known) {
    lost_ += position - read - 1;
  } else if (const auto sequence = numbered_ ? std::nullopt : parse_log_line(line).sequence) {
    if (!known && last_sequence_ && *sequence > *last_sequence_) lost_ += *sequence - *last_sequence_ - 1;
    last_sequence_ = sequence;
  }
  // Lines that were reported before are read again only for the GPUs' serial numbers in them.
  reader_.read(line, position);
  read = std::max(read, position);
}

void Follower::end_batch(std::vector<Batch>& batches) {
  Findings findings = reader_.take();
  if (replaying_) return;
  std::erase_if(findings.signals, [](const Signal& each) { return each.earlier_boot; });
  Batch batch{cursor_.mark, std::move(findings.signals), std::min(std::exchange(lost_, 0), max_count)};
  keep_most_serious(*catalog_, batch);
  if (!batch.signals.empty() || batch.lost > 0) batches.push_back(std::move(batch));
}

}  // namespace gpumend
