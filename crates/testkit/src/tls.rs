use std::path::PathBuf;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

/// A private certificate authority, and its certificate for loopback.
pub struct Certificates(TempDir);

impl Certificates {
    pub fn generate() -> Self {
        Self::for_names(&["localhost", "127.0.0.1"])
    }

    /// With no names, the certificate has only a common name.
    pub fn for_names(names: &[&str]) -> Self {
        let authority = CertifiedIssuer::self_signed(as_authority(), KeyPair::generate().unwrap());
        let authority = authority.unwrap();
        let key = KeyPair::generate().unwrap();
        let names: Vec<_> = names.iter().map(|name| name.to_string()).collect();
        let certificate = CertificateParams::new(names)
            .unwrap()
            .signed_by(&key, &authority);
        Self::save([
            authority.pem(),
            certificate.unwrap().pem(),
            key.serialize_pem(),
        ])
    }

    /// One certificate that is its own authority, as `openssl req -x509` makes it.
    pub fn self_signed() -> Self {
        let key = KeyPair::generate().unwrap();
        let certificate = as_authority().self_signed(&key).unwrap();
        Self::save([certificate.pem(), certificate.pem(), key.serialize_pem()])
    }

    fn save(pems: [String; 3]) -> Self {
        let files = Self(TempDir::new().unwrap());
        for (name, pem) in ["ca", "cert", "key"].into_iter().zip(pems) {
            std::fs::write(files.path(name), pem).unwrap();
        }
        files
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// The file of `ca`, `cert` or `key`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(format!("{name}.pem"))
    }

    pub fn authority(&self) -> Vec<u8> {
        self.read("ca")
    }

    /// Lines that make a server take TLS on a further port.
    pub fn redis_config(&self, port: u16) -> String {
        let [ca, cert, key] =
            ["ca", "cert", "key"].map(|name| self.path(name).display().to_string());
        format!(
            "tls-port {port}\ntls-ca-cert-file {ca}\ntls-cert-file {cert}\n\
             tls-key-file {key}\ntls-auth-clients no"
        )
    }
}

fn as_authority() -> CertificateParams {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority
        .distinguished_name
        .push(DnType::CommonName, "echoguard test authority");
    authority
}
