#include "platform/http_client.h"

#include <curl/curl.h>

#include <array>

#include "model/text.h"

namespace gpumend {
namespace {

constexpr std::size_t max_reply_bytes = 64U << 20U;

std::size_t append(const char* data, std::size_t size, std::size_t count, void* target) {
  auto& body = *static_cast<std::string*>(target);
  if (body.size() > max_reply_bytes) return 0;
  body.append(data, size * count);
  return size * count;
}

int stop_if_asked(void* stop, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<const std::stop_token*>(stop)->stop_requested() ? 1 : 0;
}

}  // namespace

void HttpClient::Closer::operator()(void* handle) const { curl_easy_cleanup(handle); }

Result<HttpClient> HttpClient::create(std::string server, Duration timeout) {
  while (server.ends_with('/')) server.pop_back();
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), curl_url_cleanup);
  if ((!server.starts_with("http://") && !server.starts_with("https://")) ||
      curl_url_set(url.get(), CURLUPART_URL, server.c_str(), 0) != CURLUE_OK) {
    return fail("'{}' is not a server's address; write it as http://127.0.0.1:7740", printable(server, 100));
  }
  HttpClient client;
  client.handle_.reset(curl_easy_init());
  if (!client.handle_) return fail("cannot start libcurl");
  client.server_ = std::move(server);
  client.timeout_ = timeout;
  return client;
}

Result<HttpReply> HttpClient::send(const std::string& path, const std::string& token,
                                   const std::optional<std::string>& body, const std::stop_token& stop) {
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(nullptr, ("Authorization: Bearer " + token).c_str()), curl_slist_free_all);
  curl_slist_append(headers.get(), "Content-Type: application/json");
  curl_slist_append(headers.get(), "Expect:");

  HttpReply reply;
  std::array<char, CURL_ERROR_SIZE> problem{};
  CURL* const curl = handle_.get();
  curl_easy_setopt(curl, CURLOPT_URL, (server_ + path).c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(timeout_.count()));
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, problem.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply.body);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, stop_if_asked);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &stop);
  if (body) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body->data());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body->size()));
  }
  const CURLcode code = curl_easy_perform(curl);
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
  curl_easy_reset(curl);  // forgets the pointers into this frame, and keeps the connection
  if (code != CURLE_OK) {
    return fail("no answer from {}: {}", server_,
                printable(problem[0] != '\0' ? problem.data() : curl_easy_strerror(code)));
  }
  return reply;
}

}  // namespace gpumend
