#include "support/evidence.h"

#include "platform/file.h"

namespace gpumend {

Assessment assessed(const std::vector<TextFile>& files, std::string_view profile) {
  std::vector<Findings> inputs;
  inputs.reserve(files.size());
  for (const TextFile& file : files) inputs.push_back(read_log(file.text, file.name));
  const Profile chosen = profile.empty() ? Profile() : must(find_profile(profile, catalog().profiles()));
  return assess(catalog(), inputs, {}, profile.empty() ? nullptr : &chosen);
}

Assessment assessed(const std::string& text, std::string_view profile) {
  return assessed(std::vector<TextFile>{{"log", text}}, profile);
}

std::vector<std::string> found(const Assessment& assessment) {
  std::vector<std::string> all;
  all.reserve(assessment.diagnoses.size());
  for (const Diagnosis& each : assessment.diagnoses) all.push_back(each.signature + ": " + describe(each.component));
  if (all.empty()) all.emplace_back(name_of(assessment.verdict));
  return all;
}

std::vector<std::string> oddities(const Assessment& assessment) {
  std::vector<std::string> all;
  all.reserve(assessment.ignored.size());
  for (const Signal& each : assessment.ignored) all.push_back(each.signature);
  return all;
}

std::string notes(const Assessment& assessment) { return join(assessment.notes, "\n"); }

std::string sample(const std::string& name) {
  const auto own = read_file(PROJECT_FOLDER "/tests/samples/" + name);
  return own ? *own : must(read_file(PROJECT_FOLDER "/tests/cases/" + name));
}

std::vector<TextFile> all_samples() {
  std::vector<TextFile> files;
  for (const char* folder : {PROJECT_FOLDER "/tests/samples", PROJECT_FOLDER "/tests/cases"}) {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      const std::string name = entry.path().filename();
      if (name != "README.md" && name != "expected.json") files.push_back({name, must(read_file(entry.path()))});
    }
  }
  std::ranges::sort(files, {}, &TextFile::name);
  return files;
}

std::string with(std::string text, const std::string& from, const std::string& to, bool first_only) {
  if (!contains(text, from)) throw std::runtime_error("no '" + from + "' to replace");
  for (auto at = text.find(from); at != std::string::npos;
       at = first_only ? std::string::npos : text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

}  // namespace gpumend
