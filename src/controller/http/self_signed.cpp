#include "controller/http/self_signed.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <memory>

#include "base/text.h"

namespace gpumend {
namespace {

template <class T>
using OpenSslObject = std::unique_ptr<T, void (*)(T*)>;

bool is_ip_address(const std::string& name) {
  in6_addr parsed{};
  return ::inet_pton(AF_INET, name.c_str(), &parsed) == 1 || ::inet_pton(AF_INET6, name.c_str(), &parsed) == 1;
}

bool is_host_name(std::string_view name) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  const auto is_label = [&](std::string_view label) {
    return !label.empty() && label.size() <= 63 && std::ranges::all_of(label, is_allowed);
  };
  return !name.empty() && name.size() <= 253 && !name.ends_with('.') && std::ranges::all_of(split(name, '.'), is_label);
}

// In the syntax of OpenSSL's configuration files.
Result<std::string> alternative_names(std::span<const std::string> names) {
  std::vector<std::string> entries;
  for (const std::string& name : names) {
    if (!is_ip_address(name) && !is_host_name(name))
      return fail("'{}' is neither a host name nor an IP address", printable(name));
    entries.push_back((is_ip_address(name) ? "IP:" : "DNS:") + name);
  }
  return join(entries, ",");
}

// A client finds a trusted certificate by its subject, so each gets its own. Then one file can hold both an old and a
// new certificate during a renewal.
bool set_serial_and_subject(X509* certificate) {
  const OpenSslObject<BIGNUM> serial(::BN_new(), ::BN_free);
  if (!serial || ::BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) != 1) return false;
  const std::string text = fmt::format("gpumend controller {:08x}", ::BN_mod_word(serial.get(), 0xffffffff));
  X509_NAME* const subject = ::X509_get_subject_name(certificate);
  return ::BN_to_ASN1_INTEGER(serial.get(), ::X509_get_serialNumber(certificate)) != nullptr &&
         ::X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, reinterpret_cast<const unsigned char*>(text.c_str()),
                                      -1, -1, 0) == 1 &&
         ::X509_set_issuer_name(certificate, subject) == 1;
}

bool set_time(ASN1_TIME* field, Time time) {
  return ::ASN1_TIME_set(field, std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count()) != nullptr;
}

bool add_extension(X509* certificate, int kind, const std::string& value) {
  X509V3_CTX context{};
  ::X509V3_set_ctx(&context, certificate, certificate, nullptr, nullptr, 0);
  const OpenSslObject<X509_EXTENSION> extension(::X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()),
                                                ::X509_EXTENSION_free);
  return extension && ::X509_add_ext(certificate, extension.get(), -1) == 1;
}

std::string take_text(BIO* buffer) {
  std::string text(::BIO_ctrl_pending(buffer), '\0');
  ::BIO_read(buffer, text.data(), static_cast<int>(text.size()));
  return text;
}

tl::unexpected<Error> openssl_failure() {
  const char* reason = ::ERR_reason_error_string(::ERR_get_error());
  return fail("OpenSSL cannot make a certificate: {}", reason != nullptr ? reason : "it gives no reason");
}

}  // namespace

Result<SelfSigned> make_self_signed(std::span<const std::string> names, Time from, Time until) {
  const auto listed = alternative_names(names);
  if (!listed) return failure(listed);

  const OpenSslObject<EVP_PKEY> key(::EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), ::EVP_PKEY_free);
  const OpenSslObject<X509> owned(::X509_new(), ::X509_free);
  const OpenSslObject<BIO> buffer(::BIO_new(::BIO_s_mem()), ::BIO_free_all);
  if (!key || !owned || !buffer) return openssl_failure();

  X509* const certificate = owned.get();
  const bool filled = ::X509_set_version(certificate, X509_VERSION_3) == 1 && set_serial_and_subject(certificate) &&
                      set_time(::X509_getm_notBefore(certificate), from) &&
                      set_time(::X509_getm_notAfter(certificate), until) &&
                      ::X509_set_pubkey(certificate, key.get()) == 1;
  const bool extended = filled && add_extension(certificate, NID_basic_constraints, "critical,CA:FALSE") &&
                        add_extension(certificate, NID_ext_key_usage, "serverAuth") &&
                        add_extension(certificate, NID_subject_key_identifier, "hash") &&
                        add_extension(certificate, NID_subject_alt_name, *listed);
  if (!extended || ::X509_sign(certificate, key.get(), ::EVP_sha256()) == 0) return openssl_failure();

  SelfSigned made;
  if (::PEM_write_bio_X509(buffer.get(), certificate) != 1) return openssl_failure();
  made.certificate = take_text(buffer.get());
  if (::PEM_write_bio_PrivateKey(buffer.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1)
    return openssl_failure();
  made.key = take_text(buffer.get());
  return made;
}

bool is_valid_for(const Certificate& certificate, const std::string& name) {
  X509* const own = ::SSL_CTX_get0_certificate(certificate.context.get());
  if (is_ip_address(name)) return ::X509_check_ip_asc(own, name.c_str(), 0) == 1;
  return ::X509_check_host(own, name.data(), name.size(), 0, nullptr) == 1;
}

}  // namespace gpumend
