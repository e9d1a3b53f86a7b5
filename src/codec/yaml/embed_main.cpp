// A step of the build: writes C++ that defines `std::vector<TextFile> FUNCTION()`. YAML files are precompiled.
// usage: embed OUTPUT FUNCTION FILE...

#include <fstream>
#include <sstream>

#include "codec/yaml/precompiled.h"

namespace gpumend {
namespace {

Result<std::string> entry_for(const std::string& path) {
  std::ostringstream text;
  if (!(text << std::ifstream(path).rdbuf())) return fail("cannot read {}", path);
  const auto content = path.ends_with(".yaml") ? yaml::parse({path, text.str()}).map(yaml::precompile) : text.str();
  return content.map(
      [&](const std::string& each) { return fmt::format("{{\"{}\", R\"embedded({})embedded\"}},\n", path, each); });
}

Result<> embed(std::span<char*> arguments) {
  if (arguments.size() < 4) return fail("usage: embed OUTPUT FUNCTION FILE...");
  std::string entries;
  for (const char* path : arguments.subspan(3)) {
    const auto entry = entry_for(path);
    if (!entry) return failure(entry);
    entries += *entry;
  }
  std::ofstream out(arguments[1]);
  out << "#include \"base/text.h\"\nnamespace gpumend {\nstd::vector<TextFile> " << arguments[2] << "() { return {\n"
      << entries << "}; }\n}\n";
  return out.flush() ? Result<>() : fail("cannot write {}", arguments[1]);
}

}  // namespace
}  // namespace gpumend

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): it ends the build, as it should
  const auto done = gpumend::embed({argv, static_cast<std::size_t>(argc)});
  if (!done) fmt::print(stderr, "{}\n", done.error().message);
  return done ? 0 : 1;
}
