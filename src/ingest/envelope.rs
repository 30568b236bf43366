//! Carries what is not a plain line among plain lines, so that those need no copying.
//!
//! An envelope starts with a NUL, which no line from the framer does.

const MAGIC: [u8; 2] = [0, 0xFF];
const NO_TIME: i64 = i64::MIN;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Envelope<'a> {
    /// The text may hold newlines.
    pub text: &'a [u8],
    /// The time that the container wrapper gave.
    pub time: Option<i64>,
    /// Whether this is no event, but the CSV header of those that follow.
    pub is_header: bool,
}

impl<'a> Envelope<'a> {
    pub fn event(text: &'a [u8], time: Option<i64>) -> Self {
        Self {
            text,
            time,
            is_header: false,
        }
    }

    pub fn write(self, out: &mut Vec<u8>) {
        out.extend(MAGIC);
        out.push(self.is_header.into());
        out.extend(self.time.unwrap_or(NO_TIME).to_le_bytes());
        out.extend((self.text.len() as u32).to_le_bytes());
        out.extend(self.text);
        out.push(b'\n');
    }

    /// Takes one off the front of `bytes`, if they start with one.
    #[inline]
    pub fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let (&is_header, rest) = bytes.strip_prefix(&MAGIC)?.split_first()?;
        let (time, rest) = rest.split_first_chunk()?;
        let (len, rest) = rest.split_first_chunk()?;
        let (text, rest) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
        *bytes = rest.get(1..)?;
        let time = match i64::from_le_bytes(*time) {
            NO_TIME => None,
            time => Some(time),
        };
        Some(Self {
            text,
            time,
            is_header: is_header != 0,
        })
    }
}
