//! The one HTTP client, under OTLP over HTTP and gRPC and under `tailspan query --url`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hyper::Uri;
use hyper::body::Body;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub type PooledClient<B> = hyper_util::client::legacy::Client<HttpsConnector<HttpConnector>, B>;

/// The PEM files that configure TLS.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TlsFiles {
    /// The certificates to trust in place of the system's roots.
    pub roots: Option<PathBuf>,
    pub identity: Option<ClientIdentity>,
}

/// The files with which a client proves who it is.
#[derive(Clone, Debug, PartialEq)]
pub struct ClientIdentity {
    pub certificate_chain: PathBuf,
    pub key: PathBuf,
}

/// Why a URL cannot be used. No message repeats the URL, which may hold a secret.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum UrlError {
    #[error("expected a URL that begins with http:// or https://")]
    NotHttp,
    #[error("a user name or password in the URL is not supported")]
    HasCredentials,
    #[error("the URL's host or port is not valid")]
    BadAuthority,
}

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("{0}")]
    Unsupported(rustls::Error),
    #[error("cannot read certificates from {}: {cause}", file.display())]
    UnreadableCertificates { file: PathBuf, cause: pem::Error },
    #[error("{} holds no usable certificate", file.display())]
    NoUsableCertificate { file: PathBuf },
    #[error("https needs trust roots and the system has none: set SSL_CERT_FILE to a PEM bundle")]
    NoSystemRoots,
    #[error("cannot use the private key in {}: {cause}", file.display())]
    UnreadableKey { file: PathBuf, cause: pem::Error },
    #[error("cannot use the private key in {}: {cause}", file.display())]
    UnusableKey { file: PathBuf, cause: rustls::Error },
}

#[derive(Clone, Copy, PartialEq)]
pub enum HttpVersion {
    Http1,
    Http2,
}

/// Returns a client that connects on first use, and again whenever it must. It follows no redirect,
/// so headers go to `url`'s host alone.
pub fn client<B: Body<Data: Send> + Send>(
    url: &Uri,
    version: HttpVersion,
    files: &TlsFiles,
) -> Result<PooledClient<B>, TlsError> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let tls = HttpsConnectorBuilder::new()
        .with_tls_config(tls_config(url, files)?)
        .https_or_http();
    let connector = match version {
        HttpVersion::Http1 => tls.enable_http1().wrap_connector(tcp),
        HttpVersion::Http2 => tls.enable_http2().wrap_connector(tcp),
    };
    let mut builder = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
    Ok(builder
        .pool_timer(TokioTimer::new())
        .http2_only(version == HttpVersion::Http2)
        .build(connector))
}

/// Parses an `http` or `https` URL.
pub fn parse_url(text: &str) -> Result<Uri, UrlError> {
    let url: Uri = text.parse().map_err(|_| UrlError::NotHttp)?;
    let (Some("http" | "https"), Some(authority)) = (url.scheme_str(), url.authority()) else {
        return Err(UrlError::NotHttp);
    };
    if authority.as_str().contains('@') {
        return Err(UrlError::HasCredentials);
    }
    let has_bad_port = authority.port().is_none() && authority.as_str() != authority.host();
    if authority.host().is_empty() || has_bad_port {
        return Err(UrlError::BadAuthority);
    }
    Ok(url)
}

/// Puts an error and its causes on one line, since hyper's outermost message says little.
pub fn with_causes(error: &(dyn Error + 'static)) -> String {
    let mut messages: Vec<_> = std::iter::successors(Some(error), |&error| error.source())
        .map(ToString::to_string)
        .collect();
    messages.dedup();
    messages.join(": ")
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but is far smaller than aws-lc"
)]
pub(super) fn crypto() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn tls_config(url: &Uri, files: &TlsFiles) -> Result<ClientConfig, TlsError> {
    let builder = ClientConfig::builder_with_provider(crypto())
        .with_safe_default_protocol_versions()
        .map_err(TlsError::Unsupported)?;
    if url.scheme_str() != Some("https") {
        return Ok(builder
            .with_root_certificates(RootCertStore::empty())
            .with_no_client_auth());
    }
    let builder = builder.with_root_certificates(roots(files.roots.as_deref())?);
    let Some(identity) = &files.identity else {
        return Ok(builder.with_no_client_auth());
    };
    let key =
        PrivateKeyDer::from_pem_file(&identity.key).map_err(|cause| TlsError::UnreadableKey {
            file: identity.key.clone(),
            cause,
        })?;
    builder
        .with_client_auth_cert(certificates(&identity.certificate_chain)?, key)
        .map_err(|cause| TlsError::UnusableKey {
            file: identity.key.clone(),
            cause,
        })
}

fn roots(file: Option<&Path>) -> Result<RootCertStore, TlsError> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match file {
        Some(file) => certificates(file)?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    if !roots.is_empty() {
        return Ok(roots);
    }
    match file {
        Some(file) => Err(TlsError::NoUsableCertificate { file: file.into() }),
        None => Err(TlsError::NoSystemRoots),
    }
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .map_err(|cause| TlsError::UnreadableCertificates {
            file: file.into(),
            cause,
        })
}
