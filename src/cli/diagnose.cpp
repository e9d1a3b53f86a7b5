#include "cli/diagnose.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "cli/terminal.h"
#include "evidence/kernel_log.h"
#include "evidence/line_splitter.h"
#include "platform/file.h"

namespace gpumend {
namespace {

constexpr std::size_t chunk_bytes = 256U << 10U;

// NULs alone prove nothing: UTF-16 is full of them, and a crash leaves runs of them in a log.
Result<> looks_like_text(std::string_view start) {
  constexpr auto packed = words("\x1f\x8b",
                                "\xfd"
                                "7zXZ",
                                "\x28\xb5\x2f\xfd", "PK\x03\x04", "BZh91AY");
  const bool tar = start.size() > 262 && start.substr(257, 5) == "ustar";
  if (tar || std::ranges::any_of(packed, [&](std::string_view magic) { return start.starts_with(magic); })) {
    return fail("it is compressed or an archive; unpack it first, as in 'zcat FILE | gpumend diagnose'");
  }
  const auto controls =
      std::ranges::count_if(start, [](char c) { return c > 0 && c < ' ' && !contains("\t\n\r\x1b\f\b", {&c, 1}); });
  if (static_cast<std::size_t>(controls) * 50 > start.size() + 200) return fail("it is binary, not a log");
  return {};
}

Result<Findings> read_log(const Catalog& catalog, int fd, const std::string& name) {
  KernelLogReader reader(catalog, KernelLogReader::Source::saved, name);
  LineSplitter lines;
  std::uint64_t number = 0;
  const LineSplitter::Sink each = [&](std::string_view line) { reader.read(line, ++number); };
  std::string chunk(chunk_bytes, '\0');
  for (bool first = true;; first = false) {
    const ssize_t size = ::read(fd, chunk.data(), chunk.size());
    if (size == 0) break;
    // /dev/kmsg never ends, but has an end for now.
    if (size < 0 && errno == EAGAIN) break;
    if (size < 0 && (errno == EINTR || errno == EPIPE)) continue;
    if (size < 0) return fail("{}: {}", name, last_error());
    const std::string_view bytes(chunk.data(), static_cast<std::size_t>(size));
    if (const auto text = first ? looks_like_text(bytes.substr(0, 8192)) : Result<>(); !text) {
      return fail("{}: {}", name, text.error().message);
    }
    lines.feed(bytes, each);
  }
  lines.finish(each);
  Findings findings = reader.take();
  findings.lines_cut = lines.lines_cut();
  return findings;
}

Result<Findings> read_path(const Catalog& catalog, const std::string& path) {
  if (path == "-") return read_log(catalog, STDIN_FILENO, "standard input");
  std::error_code error;
  const auto file = open_file(path, O_RDONLY | (std::filesystem::is_character_file(path, error) ? O_NONBLOCK : 0));
  if (!file) return failure(file);
  return read_log(catalog, file->get(), printable(path));
}

std::vector<std::string> files_in(const std::string& path, std::vector<std::string>& unread) {
  std::error_code error;
  if (path == "-" || !std::filesystem::is_directory(path, error)) return {path};
  std::vector<std::string> files;
  for (std::filesystem::recursive_directory_iterator at(path, error), end; !error && at != end; at.increment(error)) {
    if (std::error_code ignored; at->is_regular_file(ignored)) files.push_back(at->path());
  }
  if (error || files.empty())
    unread.push_back(printable(path + ": " + (error ? error.message() : "the folder is empty")));
  std::ranges::sort(files);
  return files;
}

int exit_code(Verdict verdict) {
  if (verdict == Verdict::faulty) return 2;
  if (verdict == Verdict::degraded) return 1;
  return verdict == Verdict::inconclusive ? 3 : 0;
}

}  // namespace

int diagnose(const Catalog& catalog, const std::vector<std::string>& paths, bool json) {
  if (paths.empty() && ::isatty(STDIN_FILENO) == 1) {
    return complain({"give it a kernel log: 'gpumend diagnose FILE', or 'sudo dmesg | gpumend diagnose'"}, exit_usage);
  }
  std::vector<Findings> inputs;
  std::vector<std::string> unread;
  for (const std::string& path : paths.empty() ? std::vector<std::string>{"-"} : paths) {
    for (const std::string& file : files_in(path, unread)) {
      if (auto findings = read_path(catalog, file)) {
        inputs.push_back(std::move(*findings));
      } else {
        unread.push_back(printable(findings.error().message));
      }
    }
  }
  const Assessment assessment = assess(catalog, inputs, std::move(unread));
  if (json) {
    print_assessment_json(catalog, assessment);
  } else {
    print_assessment(catalog, assessment);
  }
  return exit_code(assessment.verdict);
}

}  // namespace gpumend
