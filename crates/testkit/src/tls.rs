use std::path::PathBuf;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

/// A private certificate authority, and its certificate for loopback.
pub struct Certificates(TempDir);

impl Certificates {
    pub fn generate() -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority
            .distinguished_name
            .push(DnType::CommonName, "echoguard test authority");
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let names = CertificateParams::new(["localhost".into(), "127.0.0.1".into()]).unwrap();
        let certificate = names.signed_by(&key, &authority).unwrap();

        let files = Self(TempDir::new().unwrap());
        for (name, pem) in [
            ("ca", authority.pem()),
            ("cert", certificate.pem()),
            ("key", key.serialize_pem()),
        ] {
            std::fs::write(files.path(name), pem).unwrap();
        }
        files
    }

    /// The file of `ca`, `cert` or `key`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(format!("{name}.pem"))
    }

    pub fn authority(&self) -> Vec<u8> {
        std::fs::read(self.path("ca")).unwrap()
    }

    /// Lines that make a server take TLS on a further port.
    pub fn redis_config(&self, port: u16) -> String {
        let [ca, cert, key] =
            ["ca", "cert", "key"].map(|name| self.path(name).display().to_string());
        format!(
            "tls-port {port}\ntls-ca-cert-file {ca}\ntls-cert-file {cert}\ntls-key-file {key}\ntls-auth-clients no"
        )
    }
}
