#include "cli/verdict.h"

#include "platform/file.h"

namespace gpumend {

Result<Profile> load_profile(const Catalog& catalog, const std::string& name) {
  auto built_in = find_profile(name, catalog.profiles());
  std::error_code error;
  if (built_in || (name.find_first_of("/.") == std::string::npos && !std::filesystem::exists(name, error)))
    return built_in;
  return read_file(name).and_then(
      [&](std::string text) { return parse_profile({name, std::move(text)}, catalog.profiles()); });
}

int exit_code(Verdict verdict) {
  if (verdict == Verdict::faulty) return 2;
  if (verdict == Verdict::degraded) return 1;
  return verdict == Verdict::inconclusive ? 3 : 0;
}

}  // namespace gpumend
