//! Choosing a scrape's format.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exposition {
    /// The classic text format, 0.0.4.
    Text,
    /// OpenMetrics 1.0, which adds exemplars.
    OpenMetrics,
}

impl Exposition {
    /// The format that an `Accept` header weighs highest, the first on a tie. Classic text where it
    /// names neither.
    pub fn negotiate(accept: &str) -> Self {
        let offers = accept
            .rsplit(',')
            .filter_map(offer)
            .filter(|&(_, weight)| weight > 0.0);
        offers
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map_or(Self::Text, |(format, _)| format)
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Text => "text/plain; version=0.0.4; charset=utf-8",
            Self::OpenMetrics => "application/openmetrics-text; version=1.0.0; charset=utf-8",
        }
    }
}

fn offer(media_range: &str) -> Option<(Exposition, f32)> {
    let media_range = media_range.to_ascii_lowercase();
    let mut parts = media_range.split(';').map(str::trim);
    let media_type = parts.next()?;
    let parameter = |prefix| parts.clone().find_map(|part| part.strip_prefix(prefix));
    let format = match (media_type, parameter("version=")) {
        ("application/openmetrics-text", None | Some("1.0.0" | "0.0.1")) => Exposition::OpenMetrics,
        ("text/plain" | "text/*" | "*/*", _) => Exposition::Text,
        _ => return None,
    };
    Some((format, parameter("q=").unwrap_or("1").parse().ok()?))
}
