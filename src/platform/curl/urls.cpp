#include "platform/curl/urls.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <memory>

#include "base/text.h"

namespace gpumend {
namespace {

class Url {
 public:
  // If it already holds a URL, `text` may be relative to that one.
  [[nodiscard]] bool set(std::string_view text) {
    return handle_ && is_one_line(text) &&
           ::curl_url_set(handle_.get(), CURLUPART_URL, std::string(text).c_str(), 0) == CURLUE_OK;
  }

  // Empty if the URL has no such part. A missing port reads as that of the scheme.
  [[nodiscard]] std::string part(CURLUPart which) const {
    char* text = nullptr;
    if (::curl_url_get(handle_.get(), which, &text, CURLU_DEFAULT_PORT) != CURLUE_OK) return "";
    const std::unique_ptr<char, decltype(&::curl_free)> owned(text, &::curl_free);
    return owned.get();
  }

  [[nodiscard]] std::string host_and_port() const { return lower(part(CURLUPART_HOST)) + ":" + part(CURLUPART_PORT); }
  [[nodiscard]] std::string origin() const { return part(CURLUPART_SCHEME) + "://" + host_and_port(); }

 private:
  std::unique_ptr<CURLU, decltype(&::curl_url_cleanup)> handle_{::curl_url(), &::curl_url_cleanup};
};

}  // namespace

Result<std::string> path_on_origin(std::string_view origin, std::string_view from_path, std::string_view link) {
  Url url;
  if (link.empty() || !url.set(fmt::format("{}{}", origin, from_path))) return fail("nowhere");
  const std::string own_origin = url.origin();
  if (!url.set(link)) return fail("to something that is not a URL");
  if (url.origin() != own_origin) return fail("to another server, {}", printable(url.origin(), 100));
  const std::string query = url.part(CURLUPART_QUERY);
  return url.part(CURLUPART_PATH) + (query.empty() ? "" : "?" + query);
}

Result<ProxyAddress> parse_proxy(std::string_view url) {
  Url proxy;
  if (!proxy.set(fmt::format("{}{}", contains(url, "://") ? "" : "http://", url)) ||
      proxy.part(CURLUPART_SCHEME) != "http" || proxy.part(CURLUPART_PATH) != "/") {
    return fail("expected http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, with the password percent-encoded");
  }
  const std::string user = proxy.part(CURLUPART_USER);
  return ProxyAddress{proxy.host_and_port(), user.empty() ? "" : user + ":" + proxy.part(CURLUPART_PASSWORD)};
}

}  // namespace gpumend
