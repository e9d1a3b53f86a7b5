#include "platform/curl/curl_client.h"

#include <curl/curl.h>
#include <fmt/format.h>
#include <openssl/ssl.h>

#include <array>
#include <system_error>

#include "base/text.h"

namespace gpumend {
namespace {

// A stop or a socket wakes curl sooner, as do its own timers.
constexpr int longest_poll_ms = 10'000;

using EasyHandle = std::unique_ptr<CURL, decltype(&::curl_easy_cleanup)>;
using CurlList = std::unique_ptr<curl_slist, decltype(&::curl_slist_free_all)>;

std::string host_in_url(const std::string& host) { return contains(host, ":") ? "[" + host + "]" : host; }

// One request and its answer. Everything that it is given must outlive it.
class Transfer {
 public:
  Transfer(const ServerAddress& server, const HttpRoute& route, Duration timeout) : server_(&server), route_(&route) {
    set(CURLOPT_PROTOCOLS_STR, server.tls ? "https" : "http");
    // With HTTP/2, curl repeats a request whose stream the server refuses.
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_TIMEOUT_MS, std::max<long>(timeout.count(), 1));  // 0 would mean no limit
    // Otherwise curl waits past the timeout for a name lookup. The lookup's thread is left to end by itself.
    set(CURLOPT_QUICK_EXIT, 1L);
    set(CURLOPT_ERRORBUFFER, curl_error_.data());
    set(CURLOPT_PREREQFUNCTION, &Transfer::on_connected);
    set(CURLOPT_PREREQDATA, this);
    set(CURLOPT_HEADERFUNCTION, &Transfer::on_header);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &Transfer::on_body);
    set(CURLOPT_WRITEDATA, this);
    set_destination();
    if (server.tls) set_tls();
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  // Without this, the transfer only connects. `reader` may be empty.
  void set_request(const HttpRequest& request, const CurlClient::BodyReader& reader) {
    request_ = &request;
    reader_ = &reader;
    // The path is not made part of the URL, so curl cannot tidy it up, and it cannot name another host.
    const std::string target = server_->prefix + request.path;
    set(CURLOPT_REQUEST_TARGET, target.c_str());
    if (request.method == "HEAD") {
      set(CURLOPT_NOBODY, 1L);
    } else if (request.method != "GET" || !request.body.empty()) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      set(CURLOPT_POSTFIELDS, request.body.data());
    }
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());

    // To curl, "Name:" means to leave out a header that it would add, and "Name;" means an empty one.
    std::map<std::string, std::string> lines{
        {"accept", "Accept:"},
        {"content-type", request.method == "GET" ? "Content-Type:" : "Content-Type: application/json"},
        {"expect", "Expect:"},
        {"host", "Host: " + server_->authority},
        {"user-agent", "User-Agent: gpumend"}};
    for (const auto& [name, value] : request.headers)
      lines[lower(name)] = trim(value).empty() ? name + ";" : fmt::format("{}: {}", name, value);
    for (const auto& [name, line] : lines) append(headers_, line);
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  Result<HttpReply> run(CURLM* connection, const std::stop_token& stop) {
    // An option that was not taken may be one that protects a secret, so nothing is sent then.
    const CURLcode code = setup_ == CURLE_OK ? perform(connection, stop) : setup_;
    if (code != CURLE_OK && !ended_on_purpose_)
      return fail("no answer from {}: {}", server_->url, printable(problem_.empty() ? explain(code) : problem_));
    reply_.status = info(CURLINFO_RESPONSE_CODE);
    return std::move(reply_);
  }

  [[nodiscard]] bool was_sent() const { return sent_; }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    if (setup_ == CURLE_OK) setup_ = ::curl_easy_setopt(easy_.get(), option, value);
  }

  void set_pem(CURLoption option, std::string pem) {
    curl_blob blob{pem.data(), pem.size(), CURL_BLOB_COPY};
    if (!pem.empty()) set(option, &blob);
  }

  void append(CurlList& list, const std::string& line) {
    curl_slist* const head = ::curl_slist_append(list.get(), line.c_str());
    if (head == nullptr) setup_ = CURLE_OUT_OF_MEMORY;
    if (!list) list.reset(head);
  }

  [[nodiscard]] long info(CURLINFO which) const {
    long value = 0;
    ::curl_easy_getinfo(easy_.get(), which, &value);
    return value;
  }

  [[nodiscard]] bool verifies() const { return route_->verify && route_->pin.empty(); }

  [[nodiscard]] const std::string& server_name() const {
    return server_->tls && !route_->trust.server_name.empty() ? route_->trust.server_name : server_->host;
  }

  void set_destination() {
    // curl checks the certificate against the URL's host. So another name goes in the URL, and the real host beside it.
    const std::string url =
        fmt::format("{}://{}:{}/", server_->tls ? "https" : "http", host_in_url(server_name()), server_->port);
    set(CURLOPT_URL, url.c_str());
    if (server_name() != server_->host)
      append(connect_to_, fmt::format("::{}:{}", host_in_url(server_->host), server_->port));
    set(CURLOPT_CONNECT_TO, connect_to_.get());

    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    if (route_->may_use_https_proxy && route_->proxy.empty() && server_->tls) return;
    // Setting both options, even to nothing, makes curl ignore https_proxy, no_proxy and the like. A BMC's password
    // must not go to a proxy that was meant for the internet.
    const std::string proxy = route_->proxy.empty() ? "" : "http://" + route_->proxy;
    set(CURLOPT_PROXY, proxy.c_str());
    set(CURLOPT_NOPROXY, "");
    if (proxy.empty()) return;
    set(CURLOPT_PROXYPORT, 80L);  // unless its address has one
    if (!route_->proxy_login.empty()) set(CURLOPT_PROXYUSERPWD, route_->proxy_login.c_str());
    set(CURLOPT_HTTPPROXYTUNNEL, 1L);
  }

  void set_tls() {
    set(CURLOPT_SSL_VERIFYPEER, verifies() ? 1L : 0L);
    set(CURLOPT_SSL_VERIFYHOST, verifies() ? 2L : 0L);
    // Otherwise curl would trust the system's authorities as well as the ones that were given.
    set(CURLOPT_CAINFO, static_cast<const char*>(nullptr));
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    if (verifies()) set_pem(CURLOPT_CAINFO_BLOB, route_->trust.authorities);
    set(CURLOPT_SSL_CTX_FUNCTION, &Transfer::adjust_tls);
    set(CURLOPT_SSL_CTX_DATA, this);
    if (route_->certificate.empty()) return;
    set_pem(CURLOPT_SSLCERT_BLOB, route_->certificate);
    set_pem(CURLOPT_SSLKEY_BLOB, route_->key);
  }

  // Sets what curl has no option for.
  static CURLcode adjust_tls(CURL*, void* context, void* data) {
    const auto& self = *static_cast<const Transfer*>(data);
    auto* const tls = static_cast<SSL_CTX*>(context);
    // Many BMCs end a body by dropping the connection. curl still notices a body that is shorter than it should be.
    ::SSL_CTX_set_options(tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
    // curl would write every session's keys to the file that SSLKEYLOGFILE names.
    ::SSL_CTX_set_keylog_callback(tls, nullptr);
    if (!self.verifies()) return CURLE_OK;
    // OpenSSL checks the name too, so that the command line accepts no certificate that the agent would refuse.
    X509_VERIFY_PARAM* const checks = ::SSL_CTX_get0_param(tls);
    // An authority is trusted even if it is not a root, as by curl and kubectl.
    ::X509_VERIFY_PARAM_set_flags(checks, X509_V_FLAG_PARTIAL_CHAIN);
    const char* const name = self.server_name().c_str();
    if (::X509_VERIFY_PARAM_set1_ip_asc(checks, name) != 1 && ::X509_VERIFY_PARAM_set1_host(checks, name, 0) != 1)
      return CURLE_PEER_FAILED_VERIFICATION;
    // OpenSSL's default authorities honour SSL_CERT_FILE, and curl's do not.
    const bool has_authorities =
        !self.route_->trust.authorities.empty() || ::SSL_CTX_set_default_verify_paths(tls) == 1;
    return has_authorities ? CURLE_OK : CURLE_SSL_CACERT_BADFILE;
  }

  CURLcode perform(CURLM* connection, const std::stop_token& stop) {
    if (::curl_multi_add_handle(connection, easy_.get()) != CURLM_OK) return CURLE_FAILED_INIT;
    const std::stop_callback wake(stop, [connection] { ::curl_multi_wakeup(connection); });
    int running = 1;
    while (!stop.stop_requested() && ::curl_multi_perform(connection, &running) == CURLM_OK && running > 0)
      ::curl_multi_poll(connection, nullptr, 0, longest_poll_ms, nullptr);
    int unread = 0;
    const CURLMsg* const done = ::curl_multi_info_read(connection, &unread);
    const CURLcode code = done != nullptr ? done->data.result : CURLE_OPERATION_TIMEDOUT;
    ::curl_multi_remove_handle(connection, easy_.get());
    return code;
  }

  // curl's own pins are of a public key, but a BMC and `openssl x509 -fingerprint` show that of the whole certificate.
  [[nodiscard]] std::string fingerprint() const {
    curl_tlssessioninfo* session = nullptr;
    if (::curl_easy_getinfo(easy_.get(), CURLINFO_TLS_SSL_PTR, &session) != CURLE_OK ||
        session->backend != CURLSSLBACKEND_OPENSSL || session->internals == nullptr)
      return "none";
    std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
    const X509* const certificate = ::SSL_get0_peer_certificate(static_cast<SSL*>(session->internals));
    if (certificate == nullptr || ::X509_digest(certificate, ::EVP_sha256(), hash.data(), nullptr) != 1) return "none";
    return fmt::format("{:02x}", fmt::join(hash, ""));
  }

  // curl calls this once it has a connection, just before it sends the request. If a connection that it had kept dies
  // without an answer, curl opens another and calls this again, to send the same request a second time.
  static int on_connected(void* data, char*, char*, int, int) {
    auto& self = *static_cast<Transfer*>(data);
    if (self.server_->tls && !self.route_->pin.empty() && self.fingerprint() != self.route_->pin) {
      self.problem_ = "its certificate is not the pinned one, but " + self.fingerprint();
    } else if (self.request_ == nullptr) {
      self.ended_on_purpose_ = true;
    } else if (self.sent_ && self.request_->method != "GET") {
      self.problem_ = "it closed the connection";
    } else {
      self.sent_ = true;
      return CURL_PREREQFUNC_OK;
    }
    return CURL_PREREQFUNC_ABORT;
  }

  // This and the next return how many bytes they took. Any other number than `size` ends the transfer.
  static std::size_t on_header(const char* bytes, std::size_t, std::size_t size, void* data) {
    auto& self = *static_cast<Transfer*>(data);
    self.header_bytes_ += size;
    if (self.header_bytes_ > max_reply_header_bytes) {
      self.problem_ = "its header is too long";
      return 0;
    }
    const std::string_view line(bytes, size);
    if (line.starts_with("HTTP/")) {
      self.reply_.headers.clear();  // they belonged to an interim answer
    } else if (const auto colon = line.find(':'); colon != std::string_view::npos) {
      self.reply_.headers[lower(std::string(line.substr(0, colon)))] = trim(line.substr(colon + 1));
    }
    return size;
  }

  static std::size_t on_body(const char* bytes, std::size_t, std::size_t size, void* data) {
    auto& self = *static_cast<Transfer*>(data);
    if (*self.reader_ && self.info(CURLINFO_RESPONSE_CODE) == 200) {
      self.ended_on_purpose_ = !(*self.reader_)({bytes, size});
      return self.ended_on_purpose_ ? 0 : size;
    }
    if (self.reply_.body.size() + size > max_reply_body_bytes) {
      self.problem_ = "its body is too long";
      return 0;
    }
    self.reply_.body.append(bytes, size);
    return size;
  }

  [[nodiscard]] std::string explain(CURLcode code) const {
    const long tunnel_status = info(CURLINFO_HTTP_CONNECTCODE);
    if (tunnel_status == 407)
      return fmt::format("its proxy answered 407: it wants {} user and password",
                         route_->proxy_login.empty() ? "a" : "another");
    if (tunnel_status != 0 && tunnel_status / 100 != 2) return fmt::format("its proxy answered {}", tunnel_status);
    std::string why = curl_error_.front() != '\0' ? curl_error_.data() : ::curl_easy_strerror(code);
    if (code == CURLE_SSL_CACERT_BADFILE) return "the certificate authorities cannot be read: " + why;
    if (code == CURLE_SSL_CERTPROBLEM) return "the client's certificate or key cannot be read: " + why;
    if (code == CURLE_PEER_FAILED_VERIFICATION) {
      const long verified = info(CURLINFO_SSL_VERIFYRESULT);
      const bool has_reason = verified != X509_V_OK && verified != X509_V_ERR_UNSPECIFIED;
      return "its certificate: " + (has_reason ? ::X509_verify_cert_error_string(verified) : why);
    }
    // curl's text for these two repeats the address, and has a time in it that would make each failure look new.
    if (code == CURLE_OPERATION_TIMEDOUT) why = std::generic_category().message(ETIMEDOUT);
    if (code == CURLE_COULDNT_CONNECT && info(CURLINFO_OS_ERRNO) != 0)
      why = std::generic_category().message(static_cast<int>(info(CURLINFO_OS_ERRNO)));
    return !route_->proxy.empty() && tunnel_status == 0 && !sent_ ? "its proxy: " + why : why;
  }

  const ServerAddress* server_;
  const HttpRoute* route_;
  const HttpRequest* request_ = nullptr;
  const CurlClient::BodyReader* reader_ = nullptr;

  CurlList headers_{nullptr, &::curl_slist_free_all};
  CurlList connect_to_{nullptr, &::curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> curl_error_{};
  EasyHandle easy_{::curl_easy_init(), &::curl_easy_cleanup};
  CURLcode setup_ = easy_ ? CURLE_OK : CURLE_FAILED_INIT;

  HttpReply reply_;
  std::size_t header_bytes_ = 0;
  bool sent_ = false;
  bool ended_on_purpose_ = false;
  std::string problem_;  // why a callback ended the transfer
};

}  // namespace

CurlClient::CurlClient(ServerAddress server, Duration timeout, HttpRoute route)
    : server_(std::move(server)), timeout_(timeout), route_(std::move(route)) {
  // If this fails, so does every request.
  [[maybe_unused]] static const CURLcode initialized = ::curl_global_init(CURL_GLOBAL_DEFAULT);
}

Result<CurlClient> CurlClient::create(std::string_view url, Duration timeout, HttpRoute route) {
  return ServerAddress::parse(url).map(
      [&](ServerAddress server) { return CurlClient(std::move(server), timeout, std::move(route)); });
}

void CurlClient::CloseConnection::operator()(void* multi_handle) const { ::curl_multi_cleanup(multi_handle); }

void* CurlClient::connection() {
  if (!connection_) connection_.reset(::curl_multi_init());
  return connection_.get();
}

Result<HttpReply> CurlClient::send(const HttpRequest& request, const std::stop_token& stop) {
  return stream(request, {}, stop);
}

Result<HttpReply> CurlClient::stream(const HttpRequest& request, const BodyReader& reader,
                                     const std::stop_token& stop) {
  sent_ = false;
  if (const auto checked = request.check(server_); !checked) return failure(checked);
  Transfer transfer(server_, route_, request.timeout.value_or(timeout_));
  transfer.set_request(request, reader);
  auto reply = transfer.run(connection(), stop);
  sent_ = transfer.was_sent();
  if (!reply) disconnect();
  return reply;
}

Result<> CurlClient::reach() { return Transfer(server_, route_, timeout_).run(connection(), {}).map(discard); }

std::unique_ptr<HttpClient> make_curl_client(const ServerAddress& server, Duration timeout, const ServerTrust& trust) {
  return std::make_unique<CurlClient>(server, timeout, HttpRoute{trust});
}

}  // namespace gpumend
