// `gpumend diagnose`, which reads logs and tools' output with no controller.

#include <unistd.h>

#include "agent/checks/settings.h"
#include "bundle/bundle.h"
#include "bundle/files.h"
#include "cli/commands/commands.h"
#include "cli/progress.h"
#include "cli/with_catalog.h"
#include "codec/codec.h"
#include "detect/report/report.h"
#include "platform/file.h"
#include "terminal/terminal.h"
#include "terminal/verdict.h"

namespace gpumend {
namespace {

struct DiagnoseOptions {
  std::vector<std::string> paths;  // files, folders or "-"; none means standard input
  std::string profile;             // a name or a file
  std::string report;
  bool json = false;
};

// Someone who forgets the report's name and types `--report dmesg.txt` must not overwrite their evidence.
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

int run_diagnose(const Catalog& catalog, const DiagnoseOptions& options) {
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

}  // namespace

void add_diagnose_command(Program& program) {
  const auto options = std::make_shared<DiagnoseOptions>();
  Command command = program.add(
      "diagnose", "Say what is wrong in logs and tools' output, and what to do next",
      [options] { return with_catalog([&](const Catalog& catalog) { return run_diagnose(catalog, *options); }); });
  command.option("PATH", options->paths, "Files, archives or folders; - or nothing for standard input");
  command.option("--profile", options->profile, "What a good node has: a100, h100, h200, b200, mi300x or a file")
      .value_name("NAME|FILE");
  command.option("--report", options->report, "Also write a redacted report for a vendor").value_name("FILE");
  command.flag("--json", options->json, "Print JSON");
  command.footer("Exits with 0 for healthy or application, 1 for degraded, 2 for faulty and 3 for inconclusive.");
}

}  // namespace gpumend
