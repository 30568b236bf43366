//! `true`, `false`, `not`, `and` and `or`.

use super::{Criterion, Filter, Op, all_ruled_out};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::simd;
use crate::store::{Block, SkipCause};

pub struct Constant(pub bool);

impl Filter for Constant {
    fn test(&self, batch: &mut Batch, _: &Context) -> Fallible<Vec<bool>> {
        Ok(vec![self.0; batch.len()])
    }
}

pub struct Not(pub Box<dyn Filter>);

impl Filter for Not {
    fn test(&self, batch: &mut Batch, context: &Context) -> Fallible<Vec<bool>> {
        let passes = self.0.test(batch, context)?;
        Ok(passes.into_iter().map(|passes| !passes).collect())
    }

    fn criterion(&self) -> Option<Criterion<'_>> {
        Some(Criterion {
            field: self.0.criterion()?.field,
            op: Op::Neq,
            probes: Vec::new(),
        })
    }

    fn searches_lines(&self) -> bool {
        self.0.searches_lines()
    }
}

pub struct All(pub Vec<Box<dyn Filter>>);

impl Filter for All {
    fn test(&self, batch: &mut Batch, context: &Context) -> Fallible<Vec<bool>> {
        let mut passes = vec![true; batch.len()];
        for filter in &self.0 {
            if !passes.contains(&true) {
                break;
            }
            simd::update(&mut passes, &filter.test(batch, context)?, |all, one| {
                *all &= one
            });
        }
        Ok(passes)
    }

    fn searches_lines(&self) -> bool {
        self.0.iter().any(|filter| filter.searches_lines())
    }

    fn rules_out(&self, block: &Block, context: &Context) -> Option<SkipCause> {
        self.0
            .iter()
            .find_map(|filter| filter.rules_out(block, context))
    }
}

pub struct Any(pub Vec<Box<dyn Filter>>);

impl Filter for Any {
    fn test(&self, batch: &mut Batch, context: &Context) -> Fallible<Vec<bool>> {
        let mut passes = vec![false; batch.len()];
        for filter in &self.0 {
            if !passes.contains(&false) {
                break;
            }
            simd::update(&mut passes, &filter.test(batch, context)?, |any, one| {
                *any |= one
            });
        }
        Ok(passes)
    }

    fn alternatives(&self) -> &[Box<dyn Filter>] {
        &self.0
    }

    fn searches_lines(&self) -> bool {
        self.0.iter().any(|filter| filter.searches_lines())
    }

    fn rules_out(&self, block: &Block, context: &Context) -> Option<SkipCause> {
        all_ruled_out(self.0.iter().map(|filter| filter.rules_out(block, context)))
    }
}
