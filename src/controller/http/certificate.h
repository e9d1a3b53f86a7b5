#pragma once

#include <filesystem>
#include <memory>
#include <mutex>

#include "base/result.h"
#include "base/time.h"

struct ssl_ctx_st;

namespace gpumend {

struct CertificateFiles {
  std::filesystem::path certificate;  // in PEM, followed by the rest of its chain
  std::filesystem::path key;

  bool operator==(const CertificateFiles&) const = default;
};

struct Certificate {
  std::shared_ptr<ssl_ctx_st> context;
  std::string pin;  // its SHA-256
  Time expires;

  [[nodiscard]] static Result<Certificate> read(const CertificateFiles& files);
};

// The controller's certificate, as its files now have it. For any thread.
class CertificateWatch {
 public:
  [[nodiscard]] static Result<std::shared_ptr<CertificateWatch>> open(const CertificateFiles& files);

  [[nodiscard]] Certificate current() const;
  // Takes the files if they have changed. While they are wrong, as half way through a renewal, the old one stays.
  void refresh();

 private:
  CertificateFiles files_;
  mutable std::mutex mutex_;
  Certificate current_;
  std::string stamp_;
};

}  // namespace gpumend
