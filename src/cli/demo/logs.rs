//! Made-up logs of a small shop: a JSON application log and an nginx access log.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use fastrand::Rng;
use jiff::Timestamp;

/// The mean time between requests. Traffic swells and ebbs around it, over a period of a few
/// minutes.
const MS_BETWEEN_REQUESTS: f64 = 3.0;
const SWELL_MS: f64 = 30_000.0;
/// Every so often, `checkout` is slow and fails for a while.
const INCIDENT_EVERY_MS: i64 = 130_000;
const INCIDENT_MS: i64 = 20_000;
/// A file is rotated at this size, and the one before it deleted.
const MAX_FILE_BYTES: u64 = 32 << 20;

/// Each route's service, path and usual duration in milliseconds.
const ROUTES: [(&str, &str, f64); 6] = [
    ("catalog", "/api/items", 8.0),
    ("catalog", "/api/search", 60.0),
    ("cart", "/api/cart", 12.0),
    ("checkout", "/api/orders", 140.0),
    ("checkout", "/api/payments", 220.0),
    ("auth", "/api/login", 35.0),
];
const CAUSES: [&str; 3] = [
    "connection refused",
    "deadline exceeded",
    "too many connections",
];

/// How a request ended.
struct SampleOutcome {
    status: u16,
    level: &'static str,
    message: String,
}

impl SampleOutcome {
    /// Draws an outcome. Failures are `trouble` times as likely as usual.
    fn random(random: &mut Rng, trouble: u8) -> Self {
        match random.u8(..100 / trouble) {
            0..2 => {
                let cause = CAUSES[random.usize(..CAUSES.len())];
                let retry = random.u8(1..4);
                Self {
                    status: 503,
                    level: "error",
                    message: format!("call to database failed: {cause}, retry {retry}"),
                }
            }
            2..6 => Self {
                status: 404,
                level: "warn",
                message: format!("no item {}", random.u32(10_000..100_000)),
            },
            _ => Self {
                status: 200,
                level: "info",
                message: "request completed".to_owned(),
            },
        }
    }
}

pub struct SampleLogs<'a> {
    folder: &'a Path,
    next_ms: i64,
    random: Rng,
}

impl<'a> SampleLogs<'a> {
    pub fn new(folder: &'a Path, from_ms: i64) -> Self {
        Self {
            folder,
            next_ms: from_ms,
            random: Rng::new(),
        }
    }

    pub fn write_until(&mut self, now_ms: i64) -> io::Result<()> {
        // After the machine has slept, the gap is not worth filling.
        self.next_ms = self.next_ms.max(now_ms - super::HISTORY_MS);
        let mut app = Vec::new();
        let mut access = Vec::new();
        while self.next_ms < now_ms {
            self.request(&mut app, &mut access)?;
            let mean = MS_BETWEEN_REQUESTS * (1.0 + 0.25 * (self.next_ms as f64 / SWELL_MS).sin());
            self.next_ms += (2.0 * mean * self.random.f64()).round() as i64;
        }
        self.append("app.log", &app)?;
        self.append("access.log", &access)
    }

    fn request(&mut self, app: &mut Vec<u8>, access: &mut Vec<u8>) -> io::Result<()> {
        let random = &mut self.random;
        let time = Timestamp::from_millisecond(self.next_ms).map_err(io::Error::other)?;
        let (service, route, usual_ms) = ROUTES[random.usize(..ROUTES.len())];
        let method = if random.u8(..4) == 0 { "POST" } else { "GET" };
        let trouble = if service == "checkout" && self.next_ms % INCIDENT_EVERY_MS < INCIDENT_MS {
            4
        } else {
            1
        };
        // The logarithm of a uniform number gives durations an exponential tail.
        let ms = usual_ms * f64::from(trouble) * (0.5 - (1.0 - random.f64()).ln());
        let SampleOutcome {
            status,
            level,
            message,
        } = SampleOutcome::random(random, trouble);
        let user = random.u32(..5_000);
        let trace = random.u64(..);
        write!(
            app,
            r#"{{"ts":"{time:.3}","level":"{level}","service":"{service}","msg":"{message}","#
        )?;
        write!(
            app,
            r#""http":{{"method":"{method}","route":"{route}","status":{status}}},"#
        )?;
        writeln!(
            app,
            r#""duration_ms":{ms:.1},"user_id":"u{user:04}","trace_id":"{trace:016x}"}}"#
        )?;

        let client = random.u8(1..);
        let bytes = random.u32(200..9_000);
        let time = time.strftime("%d/%b/%Y:%H:%M:%S +0000");
        write!(access, "203.0.113.{client} - - [{time}] ")?;
        writeln!(
            access,
            r#""{method} {route} HTTP/1.1" {status} {bytes} "-" "curl/8.5.0""#
        )
    }

    fn append(&self, name: &str, lines: &[u8]) -> io::Result<()> {
        let path = self.folder.join(name);
        if path
            .metadata()
            .is_ok_and(|file| file.len() > MAX_FILE_BYTES)
        {
            fs::rename(&path, path.with_extension("log.1"))?;
        }
        File::options()
            .create(true)
            .append(true)
            .open(path)?
            .write_all(lines)
    }
}
