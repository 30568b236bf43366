//! Splices a saved query's steps in where `$name()` stands.

use super::planner::{Planned, Planner};
use crate::lang::ast::Call;
use crate::lang::{self, Error, nearest};

/// Each level may nest as deeply as a whole query, and planning recurses.
const MAX_DEPTH: usize = 8;

impl Planner<'_> {
    pub(super) fn splice(&self, call: &Call, add: &mut dyn FnMut(Planned)) -> Result<(), Error> {
        let (name, saved) = (&call.name.text, self.state.options.saved_queries);
        let text = saved.get(name).ok_or_else(|| {
            let help = nearest(name, saved.keys().map(String::as_str))
                .map(|known| format!("did you mean `{known}`?"));
            Error::new(call.name.span, format!("there is no saved query `{name}`")).with_help(
                help.unwrap_or(
                    "saved queries come from `saved_queries` in the configuration".into(),
                ),
            )
        })?;
        let mut params = self.params.clone();
        for arg in &call.args {
            let problem = || {
                Error::new(
                    arg.value.span,
                    "a saved query takes named literals, as in `$name(user=\"ann\")`",
                )
            };
            let (name, value) = arg
                .name
                .as_ref()
                .zip(arg.value.plain.as_ref())
                .ok_or_else(problem)?;
            params.insert(name.text.clone(), value.clone());
        }
        let mut outer = self.state.splicing.borrow_mut();
        if outer.contains(name) {
            return Err(Error::new(
                call.span,
                format!("the saved query `{name}` calls itself"),
            ));
        } else if outer.len() == MAX_DEPTH {
            return Err(Error::new(
                call.span,
                format!("saved queries are nested more than {MAX_DEPTH} deep"),
            ));
        }
        outer.push(name.clone());
        drop(outer);
        self.state.spliced.borrow_mut().insert(name.clone());
        // Positions in the saved text mean nothing in the caller's, so all are moved to the call.
        let spliced = lang::parse(text, &params).and_then(|query| {
            let planner = Planner::new(&query, &params, self.state);
            let mut add = |mut step: Planned| {
                step.span = call.span;
                add(step);
            };
            query
                .pipeline
                .steps
                .iter()
                .try_for_each(|step| planner.step(step, &mut add))
        });
        self.state.splicing.borrow_mut().pop();
        spliced.map_err(|error| Error {
            message: format!("in `${name}`: {}", error.message),
            span: call.span,
            ..error
        })
    }
}
