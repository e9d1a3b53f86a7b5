#include "controller/http/certificate.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/stat.h>

#include <array>

#include "platform/file.h"
#include "platform/log.h"

namespace gpumend {
namespace {

// It follows links, so it notices when a mounted secret's folder is swapped.
std::string stamp_of(const CertificateFiles& files) {
  std::string stamp;
  for (const std::filesystem::path& path : {files.certificate, files.key}) {
    struct stat seen{};
    ::stat(path.c_str(), &seen);
    stamp += fmt::format("{} {} {}.{};", seen.st_ino, seen.st_size, seen.st_ctim.tv_sec, seen.st_ctim.tv_nsec);
  }
  return stamp;
}

tl::unexpected<Error> unusable(const std::filesystem::path& path, std::string_view expected) {
  const char* reason = ::ERR_reason_error_string(::ERR_peek_error());
  ::ERR_clear_error();
  return fail("{} does not hold {}{}{}", path.string(), expected, reason != nullptr ? ": " : "",
              reason != nullptr ? reason : "");
}

}  // namespace

Result<Certificate> Certificate::read(const CertificateFiles& files) {
  for (const std::filesystem::path& path : {files.certificate, files.key}) {
    if (const auto text = read_file(path); !text) return failure(text);
  }
  ::ERR_clear_error();
  Certificate made{{::SSL_CTX_new(::TLS_server_method()), ::SSL_CTX_free}};
  SSL_CTX* const context = made.context.get();
  if (context == nullptr) return fail("OpenSSL cannot be set up");
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  ::SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  // An idle connection keeps no buffers, and no session is kept for one that has ended.
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  ::SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_read_ahead(context, 1);
  ::SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });  // never ask the terminal

  if (::SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()) != 1)
    return unusable(files.certificate, "a certificate in PEM");
  if (::SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      ::SSL_CTX_check_private_key(context) != 1)
    return unusable(files.key, "the certificate's key, in PEM and with no password");

  const X509* own = ::SSL_CTX_get0_certificate(context);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  std::tm end{};
  if (::X509_digest(own, ::EVP_sha256(), hash.data(), nullptr) != 1 ||
      ::ASN1_TIME_to_tm(::X509_get0_notAfter(own), &end) != 1)
    return unusable(files.certificate, "a sound certificate");
  made.pin = fmt::format("{:02x}", fmt::join(hash, ""));
  made.expires = Time(std::chrono::seconds(::timegm(&end)));
  return made;
}

Result<std::shared_ptr<CertificateWatch>> CertificateWatch::open(const CertificateFiles& files) {
  auto watch = std::make_shared<CertificateWatch>();
  watch->files_ = files;
  watch->stamp_ = stamp_of(files);
  return Certificate::read(files).map([&](Certificate first) {
    watch->current_ = std::move(first);
    return watch;
  });
}

Certificate CertificateWatch::current() const {
  const std::scoped_lock lock(mutex_);
  return current_;
}

void CertificateWatch::refresh() {
  const std::string stamp = stamp_of(files_);
  const std::scoped_lock lock(mutex_);
  if (std::exchange(stamp_, stamp) == stamp) return;
  auto fresh = Certificate::read(files_);
  if (!fresh) return log_warning(fresh.error().message + ". The old certificate stays");
  if (fresh->pin != current_.pin) log_info("took the new certificate, which expires at " + format_time(fresh->expires));
  current_ = std::move(*fresh);
}

}  // namespace gpumend
