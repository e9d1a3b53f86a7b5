#include "controller/api/console.h"

#include <algorithm>

#include "base/text.h"

namespace gpumend {

std::vector<TextFile> console_files();  // generated from web/

namespace {

std::string_view type_of(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/plain; charset=utf-8";
}

}  // namespace

std::optional<Response> console_file(const Request& request) {
  static const std::vector<TextFile> files = console_files();
  std::string_view name = std::string_view(request.target).substr(0, request.target.find('?'));
  if ((request.method != "GET" && request.method != "HEAD") || !consume(name, "/")) return std::nullopt;
  const auto file = std::ranges::find(files, name.empty() ? "index.html" : name, &TextFile::name);
  if (file == files.end()) return std::nullopt;
  return Response{200, file->text, type_of(file->name)};
}

}  // namespace gpumend
