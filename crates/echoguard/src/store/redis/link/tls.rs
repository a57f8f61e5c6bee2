//! TLS with settings of its own, so that nothing is installed for the whole process.

use std::sync::Arc;

use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use tokio_rustls::rustls::crypto::{self, WebPkiSupportedAlgorithms, ring};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

use super::Fault;
use crate::store::redis::address::Address;

pub(super) fn connector(address: &Address) -> Result<TlsConnector, Fault> {
    let unusable = |error: Error| Fault::permanent(format!("the client certificate: {error}"));
    // The alternative, aws-lc, would add a minute to every first build.
    #[expect(deprecated, reason = "ring has no post-quantum key exchange")]
    let provider = ring::default_provider();
    let verifier = Verifier::new(address, provider.signature_verification_algorithms)?;
    let builder = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .map_err(unusable)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let Some((chain, key)) = &address.client_certificate else {
        return Ok(Arc::new(builder.with_no_client_auth()).into());
    };
    let chain = certificates_in(chain, "the client certificate")?;
    let key = PrivateKeyDer::from_pem_slice(key);
    let key = key.map_err(|_| Fault::permanent("the client's key is not a private key in PEM"))?;
    Ok(Arc::new(
        builder
            .with_client_auth_cert(chain, key)
            .map_err(unusable)?,
    )
    .into())
}

fn certificates_in(pem: &[u8], what: &str) -> Result<Vec<CertificateDer<'static>>, Fault> {
    let read: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    let certificates = read.ok().filter(|found| !found.is_empty());
    certificates.ok_or_else(|| Fault::permanent(format!("{what} is not a certificate in PEM")))
}

/// The usual checks, widened to what Redis servers really present.
#[derive(Debug)]
struct Verifier {
    is_off: bool,
    /// What the operator gave as the authority. Empty for the system's.
    given: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    /// The hosts of the address. Cluster nodes and sentinels announce bare IP addresses, under a
    /// certificate for one of these.
    names: Vec<ServerName<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn new(address: &Address, algorithms: WebPkiSupportedAlgorithms) -> Result<Self, Fault> {
        let mut roots = RootCertStore::empty();
        let mut given = Vec::new();
        if let Some(pem) = &address.ca {
            given = certificates_in(pem, "the authority")?;
            roots.add_parsable_certificates(given.clone());
        } else if address.verifies {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        let hosts = address.hosts().iter().map(|(host, _)| host.clone());
        let names = hosts.filter_map(|host| host.try_into().ok()).collect();
        Ok(Self {
            is_off: !address.verifies,
            given,
            roots,
            names,
            algorithms,
        })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        // A self-signed certificate that the operator gave is the server's own, byte for byte.
        if self.is_off || self.given.iter().any(|given| given == certificate) {
            return Ok(ServerCertVerified::assertion());
        }
        let parsed = ParsedCertificate::try_from(certificate)?;
        let algorithms = self.algorithms.all;
        verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, chain, now, algorithms)?;
        if self
            .names
            .iter()
            .any(|name| verify_server_name(&parsed, name).is_ok())
        {
            return Ok(ServerCertVerified::assertion());
        }
        match verify_server_name(&parsed, name) {
            // A private authority's certificates often list no host at all.
            Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext {
                presented,
                ..
            })) if presented.is_empty() && !self.given.is_empty() => {}
            checked => checked?,
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.is_off {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.is_off {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
