//! Text read as a number: whole and exact in 64 bits, or else a double.

use std::cmp::Ordering;

#[derive(Clone, Copy)]
pub enum Number {
    Whole(i64),
    Real(f64),
}

impl Number {
    pub fn read(text: &str) -> Option<Self> {
        text.parse()
            .ok()
            .map(Self::Whole)
            .or_else(|| Self::real(text.parse().ok()?))
    }

    pub fn real(value: f64) -> Option<Self> {
        let is_whole = value.fract() == 0.0 && value.abs() < 2f64.powi(63);
        value.is_finite().then_some(if is_whole {
            Self::Whole(value as i64)
        } else {
            Self::Real(value)
        })
    }

    pub fn double(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Real(real) => real,
        }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Whole(left), Self::Whole(right)) => left.cmp(right),
            _ => self.double().total_cmp(&other.double()),
        }
    }

    pub fn holds(self, comparison: &str, other: Self) -> bool {
        comparison.contains(match self.compare(&other) {
            Ordering::Less => '<',
            Ordering::Equal => '=',
            Ordering::Greater => '>',
        })
    }

    pub fn apply(self, operator: &str, other: Self) -> Option<Self> {
        let left = self.double();
        let right = other.double();
        let wholes = if let (Self::Whole(a), Self::Whole(b)) = (self, other) {
            Some((a, b))
        } else {
            None
        };
        let (exact, approximate) = match operator {
            "+" => (wholes.and_then(|(a, b)| a.checked_add(b)), left + right),
            "-" => (wholes.and_then(|(a, b)| a.checked_sub(b)), left - right),
            "*" => (wholes.and_then(|(a, b)| a.checked_mul(b)), left * right),
            "/" => (
                wholes.and_then(|(a, b)| a.checked_div(b).filter(|_| a % b == 0)),
                left / right,
            ),
            _ => (wholes.and_then(|(a, b)| a.checked_rem(b)), left % right),
        };
        exact.map(Self::Whole).or(Self::real(approximate))
    }

    /// The true sum, rounded once, in fixed point with 64 bits on each side.
    pub fn sum(numbers: &[Self]) -> Option<Self> {
        let unit = 2f64.powi(64);
        let fixed = |number: &Self| match *number {
            Self::Whole(whole) => i128::from(whole) << 64,
            Self::Real(real) => (real * unit) as i128,
        };
        let sum: i128 = numbers.iter().map(fixed).sum();
        if sum as u64 == 0 {
            Some(Self::Whole((sum >> 64) as i64))
        } else {
            Self::real(sum as f64 / unit)
        }
    }

    pub fn text(self) -> String {
        match self {
            Self::Whole(whole) => whole.to_string(),
            Self::Real(real) => real.to_string(),
        }
    }
}
