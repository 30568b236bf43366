//! Serde adapters for the times in a profile's JSON.

/// A duration, in nanoseconds.
pub mod nanos {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(duration.as_nanos() as u64)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        u64::deserialize(deserializer).map(Duration::from_nanos)
    }
}

/// Two offsets from the start of the run, in nanoseconds.
pub mod interval {
    use std::ops::Range;
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(
        interval: &Range<Duration>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        [interval.start, interval.end]
            .map(|offset| offset.as_nanos() as u64)
            .serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Range<Duration>, D::Error> {
        let [start, end] = <[u64; 2]>::deserialize(deserializer)?.map(Duration::from_nanos);
        Ok(start..end)
    }
}

/// A moment, in epoch microseconds, which JavaScript's numbers hold exactly.
pub mod micros {
    use std::time::{Duration, SystemTime, UNIX_EPOCH};

    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
        let since_epoch = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        serializer.serialize_u64(since_epoch.as_micros() as u64)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SystemTime, D::Error> {
        u64::deserialize(deserializer).map(|micros| UNIX_EPOCH + Duration::from_micros(micros))
    }
}
