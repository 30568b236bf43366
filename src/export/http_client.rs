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
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub type Client<B> = hyper_util::client::legacy::Client<HttpsConnector<HttpConnector>, B>;

/// PEM files.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TlsFiles {
    /// Trusted in place of the system's roots.
    pub roots: Option<PathBuf>,
    /// The client's certificate chain and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    Http1,
    Http2,
}

/// Connects on first use, and again whenever it must. It follows no redirect, so headers go to
/// `url`'s host alone.
pub fn client<B: Body<Data: Send> + Send>(
    url: &Uri,
    version: Version,
    files: &TlsFiles,
) -> Result<Client<B>, String> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let tls = HttpsConnectorBuilder::new()
        .with_tls_config(tls_config(url, files)?)
        .https_or_http();
    let connector = match version {
        Version::Http1 => tls.enable_http1().wrap_connector(tcp),
        Version::Http2 => tls.enable_http2().wrap_connector(tcp),
    };
    let mut builder = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
    Ok(builder
        .pool_timer(TokioTimer::new())
        .http2_only(version == Version::Http2)
        .build(connector))
}

/// Accepts only `http` and `https`. The error does not repeat the URL, which may hold a secret.
pub fn parse_url(text: &str) -> Result<Uri, &'static str> {
    let expected = "expected a URL that begins with http:// or https://";
    let url: Uri = text.parse().map_err(|_| expected)?;
    let (Some("http" | "https"), Some(authority)) = (url.scheme_str(), url.authority()) else {
        return Err(expected);
    };
    if authority.as_str().contains('@') {
        Err("a user name or password in the URL is not supported")
    } else if authority.host().is_empty()
        || (authority.port().is_none() && authority.as_str() != authority.host())
    {
        Err("the URL's host or port is not valid")
    } else {
        Ok(url)
    }
}

/// An error and its causes on one line, since hyper's outermost message says little.
pub fn with_causes(error: &(dyn Error + 'static)) -> String {
    let mut messages: Vec<_> = std::iter::successors(Some(error), |&e| e.source())
        .map(|e| e.to_string())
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

fn tls_config(url: &Uri, files: &TlsFiles) -> Result<ClientConfig, String> {
    let builder = ClientConfig::builder_with_provider(crypto())
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?;
    if url.scheme_str() != Some("https") {
        return Ok(builder
            .with_root_certificates(RootCertStore::empty())
            .with_no_client_auth());
    }
    let builder = builder.with_root_certificates(roots(files.roots.as_deref())?);
    let Some((chain, key_file)) = &files.identity else {
        return Ok(builder.with_no_client_auth());
    };
    let bad_key = |error: &dyn Error| {
        format!(
            "cannot use the private key in {}: {error}",
            key_file.display()
        )
    };
    let key = PrivateKeyDer::from_pem_file(key_file).map_err(|error| bad_key(&error))?;
    builder
        .with_client_auth_cert(certificates(chain)?, key)
        .map_err(|error| bad_key(&error))
}

fn roots(file: Option<&Path>) -> Result<RootCertStore, String> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match file {
        Some(file) => certificates(file)?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    match file {
        _ if !roots.is_empty() => Ok(roots),
        Some(file) => Err(format!("{} holds no usable certificate", file.display())),
        None => Err(
            "https needs trust roots and the system has none: set SSL_CERT_FILE to a PEM bundle"
                .into(),
        ),
    }
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .map_err(|error| format!("cannot read certificates from {}: {error}", file.display()))
}
