#include "cli/commands/diagnose.h"

#include <unistd.h>

#include "agent/checks/settings.h"
#include "bundle/bundle.h"
#include "bundle/files.h"
#include "cli/progress.h"
#include "codec/codec.h"
#include "detect/report/report.h"
#include "platform/file.h"
#include "terminal/terminal.h"
#include "terminal/verdict.h"

namespace gpumend {
namespace {

// `--report dmesg.txt`, with the report's own name forgotten, must not cost the evidence.
Result<> check_report_path(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::exists(path, error)) return {};
  const auto old = std::filesystem::is_regular_file(path, error) ? read_file(path, 64U << 20U) : fail("");
  if (old && (old->empty() || old->starts_with(vendor_report_title))) return {};
  return fail("--report: {} exists and is not an earlier report, so it is left alone", path);
}

Assessment read_all(const Catalog& catalog, const std::vector<std::string>& paths, const Profile* profile) {
  Bundle bundle(catalog);
  std::vector<std::string> unread;
  const std::vector<InputFile> files = list_files(paths, unread);
  for (const std::string& each : unread) bundle.add_unread(each);
  Progress progress(files);
  for (const InputFile& file : files) {
    const auto bytes = open_bytes(file);
    if (!bytes) {
      bundle.add_unread(bytes.error().message);
      continue;
    }
    bundle.add(file.name(), file.asked_for, [&] {
      auto chunk = (*bytes)();
      if (chunk) progress.advance(chunk->size());
      return chunk;
    });
  }
  return bundle.assess(profile);
}

}  // namespace

int diagnose(const Catalog& catalog, const DiagnoseOptions& options) {
  if (options.paths.empty() && ::isatty(STDIN_FILENO) == 1) {
    return complain({"give it some evidence: 'gpumend diagnose FILE', or 'sudo dmesg | gpumend diagnose'"}, exit_usage);
  }
  const auto profile = options.profile.empty() ? Profile() : load_profile(catalog, options.profile);
  if (!profile) return complain(profile.error(), exit_usage);
  if (const auto free = check_report_path(options.report); !free) return complain(free.error(), exit_usage);

  const Assessment assessment = read_all(catalog, options.paths.empty() ? std::vector<std::string>{"-"} : options.paths,
                                         options.profile.empty() ? nullptr : &*profile);
  fmt::print("{}", options.json ? codec::dump(assessment_json(catalog, assessment), 2) + "\n"
                                : assessment_text(catalog, assessment));
  if (!options.report.empty()) {
    std::fflush(stdout);
    const auto written =
        replace_file(options.report, vendor_report(catalog, assessment), Durability::survives_the_process);
    if (!written) return complain(written.error(), exit_usage);
    fmt::print(stderr, "Wrote {}. Read it before you send it.\n", printable(options.report));
  }
  return exit_code(assessment.verdict);
}

}  // namespace gpumend
