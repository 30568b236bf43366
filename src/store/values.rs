//! The values that a column's codes refer to.

use std::sync::OnceLock;

use super::typed::Typed;
use super::{Number, Numbers, Texts};

/// Values in the form in which they were made. The other forms are worked out once, when first asked for.
#[derive(Debug)]
pub enum Values {
    Text(Texts, OnceLock<Numbers>),
    Computed(Numbers, OnceLock<Texts>),
    Typed(Typed, OnceLock<Texts>, OnceLock<Numbers>),
}

impl From<Texts> for Values {
    fn from(texts: Texts) -> Self {
        Self::Text(texts, OnceLock::new())
    }
}

impl From<Numbers> for Values {
    fn from(numbers: Numbers) -> Self {
        Self::Computed(numbers, OnceLock::new())
    }
}

impl From<Typed> for Values {
    fn from(typed: Typed) -> Self {
        Self::Typed(typed, OnceLock::new(), OnceLock::new())
    }
}

impl Values {
    /// One more than the highest code.
    pub fn codes(&self) -> usize {
        match self {
            Self::Text(texts, _) => texts.codes(),
            Self::Computed(numbers, _) => numbers.codes(),
            Self::Typed(typed, ..) => typed.codes(),
        }
    }

    pub fn texts(&self) -> &Texts {
        match self {
            Self::Text(texts, _) => texts,
            Self::Computed(numbers, texts) => texts.get_or_init(|| print(numbers)),
            Self::Typed(typed, texts, _) => texts.get_or_init(|| typed.texts()),
        }
    }

    pub fn numbers(&self) -> &Numbers {
        let parse = || self.texts().iter().map(Number::parse).collect();
        match self {
            Self::Text(_, numbers) => numbers.get_or_init(parse),
            Self::Computed(numbers, _) => numbers,
            Self::Typed(typed, _, numbers) => numbers.get_or_init(|| typed.numbers().unwrap_or_else(parse)),
        }
    }

    /// The values of `codes` alone, given codes from 1.
    pub fn pick(&self, codes: &[u32]) -> Self {
        match self {
            Self::Text(texts, _) => {
                let mut picked = Texts::with_capacity(codes.len(), 0);
                for &code in codes {
                    picked.push_with(|out| texts.append_to(code, out));
                }
                picked.into()
            }
            Self::Computed(numbers, _) => codes.iter().map(|&code| numbers.get(code)).collect::<Numbers>().into(),
            Self::Typed(typed, ..) => {
                let pick = |lane: &Vec<u32>| [0].iter().chain(codes).map(|&code| lane[code as usize]).collect();
                Typed { form: typed.form.clone(), lanes: typed.lanes.iter().map(pick).collect() }.into()
            }
        }
    }

    pub fn heap_size(&self) -> usize {
        match self {
            Self::Text(texts, _) => texts.heap_size(),
            Self::Computed(numbers, _) => numbers.heap_size(),
            Self::Typed(typed, ..) => typed.heap_size(),
        }
    }
}

fn print(numbers: &Numbers) -> Texts {
    let mut texts = Texts::with_capacity(numbers.codes(), 0);
    for number in (1..numbers.codes() as u32).map(|code| numbers.get(code)) {
        texts.push_with(|out| {
            if !number.is_none() {
                number.print(out);
            }
        });
    }
    texts
}
