// Drives and file systems.

#include <fcntl.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cstdio>

#include "agent/checks/checks.h"
#include "platform/file.h"

namespace gpumend {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_hung_mounts = 4;
// Only these types are judged for free space, because a shared file system is equally full on every node.
constexpr auto local_types = words("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay");
constexpr auto unwatched_types = words("swap", "proc", "sysfs", "devpts", "cgroup", "cgroup2", "hugetlbfs", "iso9660",
                                       "squashfs", "vfat", "udf", "autofs", "none", "ignore");
constexpr auto states_of_starting = words("new", "connecting", "resetting");  // of an NVMe controller

struct Mount {
  std::string path;
  std::string type;
  std::string options;

  [[nodiscard]] bool has(std::string_view option) const { return std::ranges::count(split(options, ','), option) > 0; }
  [[nodiscard]] bool is_local_and_writable() const {
    return !has("ro") && !has("emergency_ro") && std::ranges::count(local_types, type) > 0;
  }
  [[nodiscard]] Component part() const { return {.kind = ComponentKind::disk, .name = printable(path, 80)}; }
};

// As fstab and /proc/mounts write it: "\040" for a space.
std::string unescaped(std::string_view text) {
  std::string path;
  while (!text.empty()) {
    const auto code =
        text.size() >= 4 && text.front() == '\\' ? to_number<std::uint8_t>(text.substr(1, 3), 8) : std::nullopt;
    path += code ? static_cast<char>(*code) : text.front();
    text.remove_prefix(code ? 4 : 1);
  }
  while (path.size() > 1 && path.back() == '/') path.pop_back();
  return path;
}

// If several file systems are mounted on one path, the last is the one in use.
std::map<std::string, Mount> read_mounts(std::string_view text) {
  std::map<std::string, Mount> mounts;
  for (const std::string_view line : split(text, '\n')) {
    const auto cells = split_words(trim(line));
    if (cells.size() < 3 || cells[0].starts_with('#') || !cells[1].starts_with('/')) continue;
    const std::string path = unescaped(cells[1]);
    mounts[path] = {path, std::string(cells[2]), std::string(cells.size() > 3 ? cells[3] : "")};
  }
  return mounts;
}

// What fstab mounts at every boot, and what the site names.
std::map<std::string, Mount> expected_mounts(const Inspection& inspection) {
  auto expected = read_mounts(read_file(inspection.node.root / "etc/fstab").value_or(""));
  std::erase_if(expected, [](const auto& entry) {
    const Mount& each = entry.second;
    return each.has("noauto") || each.has("x-systemd.automount") || std::ranges::count(unwatched_types, each.type) > 0;
  });
  // If fstab does not list the root, nothing says whether it should be writable.
  expected.try_emplace("/", Mount{"/", "", "ro,nofail"});
  for (const std::string& named : inspection.check.needed) {
    Mount& mount = expected[unescaped(named)];
    mount = {unescaped(named), "", mount.has("ro") && !mount.type.empty() ? "ro" : ""};
  }
  std::erase_if(expected, [&](const auto& entry) { return inspection.ignores(entry.first); });
  return expected;
}

void judge_room(Inspection& inspection, const Mount& mount, std::string_view answer) {
  const auto cells = split_words(answer);
  if (cells.size() != 5 || !to_unsigned(cells[0])) {
    return inspection.recorder.add("filesystem-hung", mount.part(), {fmt::format("{}: {}", mount.path, answer)},
                                   answer);
  }
  if (!mount.is_local_and_writable()) return;
  if (const int error = to_number<int>(cells[4]).value_or(0); error == EROFS || error == EIO) {
    const std::string detail = "a write failed with '" + std::generic_category().message(error) + "'";
    inspection.recorder.add("filesystem-read-only", mount.part(),
                            {mount.path + " is mounted for writing, but " + detail}, detail);
  }
  for (const auto& [first, noun, limit] :
       {std::tuple{0U, "block", "space_used_percent"}, {2U, "inode", "inodes_used_percent"}}) {
    const auto all = static_cast<double>(to_unsigned(cells[first]).value_or(0));
    const auto free = static_cast<double>(to_unsigned(cells[first + 1]).value_or(0));
    if (all == 0) continue;
    inspection.sample.gauges.push_back({limit, mount.part(), 100 * (1 - (free / all))});
    const std::string detail = fmt::format("no {} is left", noun);
    if (free == 0) inspection.recorder.add("filesystem-full", mount.part(), {mount.path + ": " + detail}, detail);
  }
}

// One child process asks all the file systems in turn. If it hangs on one, a new child asks the rest.
void ask_for_room(Inspection& inspection, std::span<const Mount> mounts) {
  for (std::size_t hung = 0; !mounts.empty();) {
    std::vector<std::string> command{inspection.node.agent, "room"};
    for (const Mount& each : mounts) {
      if (each.is_local_and_writable()) command.emplace_back("--write");
      command.push_back(inspection.node.root / each.path.substr(1));
    }
    const auto child = inspection.run(std::move(command));
    if (!child) return inspection.recorder.problem(child.error().message);
    auto answers = split(child->output, '\n');
    answers.resize(std::min(answers.empty() ? 0 : answers.size() - 1, mounts.size()));
    for (std::size_t i = 0; i < answers.size(); ++i) judge_room(inspection, mounts[i], answers[i]);
    mounts = mounts.subspan(answers.size());
    if (mounts.empty()) return;
    if (!child->hung || child->ending.starts_with("was not started"))
      return inspection.recorder.problem("the file systems could not be asked: the query " + child->describe());
    judge_room(inspection, mounts.front(), "the query " + child->ending);
    mounts = mounts.subspan(1);
    if (++hung == max_hung_mounts) return inspection.recorder.problem("too many file systems hang to ask the rest");
  }
}

// Returns errno, or 0. After an aborted journal, ext4 refuses writes and still says "rw" everywhere, so only a write
// can tell. The file has no name and no data, and is gone when it is closed.
int try_to_write(const std::string& folder) {
  const Descriptor file(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  return file.get() < 0 ? errno : 0;
}

}  // namespace

int print_room(std::span<const std::string> arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& path = arguments[i];
    if (path == "--write") continue;
    struct statvfs room{};
    if (::statvfs(path.c_str(), &room) == 0) {
      const int error = i > 0 && arguments[i - 1] == "--write" ? try_to_write(path) : 0;
      fmt::print("{} {} {} {} {}\n", room.f_blocks, room.f_bavail, room.f_files, room.f_favail, error);
    } else if (errno == EACCES || errno == EPERM) {  // it answered
      fmt::print("0 0 0 0 0\n");
    } else {
      fmt::print("{}\n", last_error());
    }
    std::fflush(stdout);
  }
  return 0;
}

void inspect_filesystems(Inspection& inspection) {
  const fs::path table = inspection.node.root / "proc/mounts";
  if (!present(table) && inspection.check.needed.empty()) return;
  const auto text = read_file(table, 16U << 20U);
  if (!text) return inspection.recorder.problem(text.error().message);
  const auto mounted = read_mounts(*text);
  if (mounted.empty()) return inspection.recorder.problem(table.string() + " lists no mounts");
  inspection.recorder.understood("mounts");
  std::vector<Mount> in_use;
  for (const auto& [path, expected] : expected_mounts(inspection)) {
    // fstab may name a link to the mount point. Following it could hang, so only the last step is read.
    std::error_code error;
    auto found = mounted.find(path);
    if (const fs::path target =
            found == mounted.end() ? fs::read_symlink(inspection.node.root / path.substr(1), error) : "";
        !target.empty()) {
      found = mounted.find(unescaped((fs::path(path).parent_path() / target).lexically_normal().string()));
    }
    if (found == mounted.end()) {
      if (!expected.has("nofail"))
        inspection.recorder.add("filesystem-missing", expected.part(), {table.string() + " lacks " + path});
      continue;
    }
    const Mount& mount = in_use.emplace_back(found->second);
    if ((mount.has("ro") || mount.has("emergency_ro")) && !expected.has("ro")) {
      inspection.recorder.add("filesystem-read-only", mount.part(),
                              {fmt::format("{} {} {}", mount.path, mount.type, mount.options)});
    }
  }
  ask_for_room(inspection, in_use);
}

void inspect_drives(Inspection& inspection) {
  inspection.sample.lists_parts = true;  // the list is from sysfs, whether or not smartctl works
  for (const fs::path& drive : entries_of(inspection.node.root / "sys/class/nvme")) {
    const std::string name = printable(drive.filename().string(), 80);
    const std::string transport = value_of(drive / "transport");
    if (inspection.ignores(name) || (!transport.empty() && transport != "pcie")) continue;
    inspection.recorder.understood("sysfs");
    const std::string state = value_of(drive / "state");
    if (std::ranges::count(states_of_starting, state) > 0) {
      inspection.sample.lists_parts = false;
      inspection.recorder.problem(fmt::format("the drive {} is not ready: its state is '{}'", name, state));
      continue;
    }
    // The kernel prints this for a drive that has never said what it is.
    const auto fact = [&](const char* file, std::size_t limit) {
      const std::string text = value_of(drive / file);
      return text == "(efault)" ? "" : printable(text, limit);
    };
    const Component part{.kind = ComponentKind::disk, .serial = fact("serial", 64), .name = name};
    inspection.sample.parts.push_back({part, fact("model", 80), fact("firmware_rev", 64)});
    if (state == "dead") {
      inspection.recorder.add("disk-failed", part, {(drive / "state").string() + ": dead"});
      continue;
    }
    // Its exit code is a set of flags, of which most are findings.
    const auto tool = inspection.run_tool(
        {"smartctl", "--json", "--info", "--health", "--attributes", inspection.node.root / "dev" / drive.filename()});
    if (!tool) {
      inspection.recorder.problem("the drives' health needs smartmontools 7: " + tool.error().message);
    } else if (!inspection.read(tool->output)) {
      inspection.recorder.problem(fmt::format("smartctl gave nothing of {}: it {}", name, tool->describe()));
    }
  }
}

}  // namespace gpumend
