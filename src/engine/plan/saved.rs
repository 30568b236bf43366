//! Splices in the steps of another text: a saved query where `$name()` stands, or a step that the
//! caller adds.

use std::collections::BTreeMap;

use super::planner::{AddStep, BoundStep, Planner};
use crate::lang::ast::{Call, Span, Word};
use crate::lang::{self, Error, nearest};

/// Each level may nest as deeply as a whole query, and planning recurses.
const MAX_DEPTH: usize = 8;

impl Planner<'_> {
    pub(super) fn splice_saved_query(&self, call: &Call, add: AddStep) -> Result<(), Error> {
        let name = &call.name.text;
        let text = self.saved_text(&call.name)?;
        let params = self.params_of(call)?;
        self.enter_saved_query(call)?;
        let result = self.splice(text, &params, call.span, add);
        self.state.splicing.borrow_mut().pop();
        result.map_err(|error| Error {
            message: format!("in `${name}`: {}", error.message),
            ..error
        })
    }

    /// Plans the steps of `text`. Its positions mean nothing in the query, so its steps and its
    /// errors are all given `span`.
    pub(super) fn splice(
        &self,
        text: &str,
        params: &BTreeMap<String, String>,
        span: Span,
        add: AddStep,
    ) -> Result<(), Error> {
        let moved = |error| Error { span, ..error };
        let query = lang::parse(text, params).map_err(moved)?;
        let planner = Planner::new(&query, params, self.state);
        for step in &query.pipeline.steps {
            planner
                .step(step, &mut |step| add(BoundStep { span, ..step }))
                .map_err(moved)?;
        }
        Ok(())
    }

    fn saved_text(&self, name: &Word) -> Result<&str, Error> {
        let saved = self.state.options.saved_queries;
        if let Some(text) = saved.get(&name.text) {
            return Ok(text);
        }
        let help = match nearest(&name.text, saved.keys().map(String::as_str)) {
            Some(known) => format!("did you mean `{known}`?"),
            None => "saved queries come from `saved_queries` in the configuration".to_owned(),
        };
        let message = format!("there is no saved query `{}`", name.text);
        Err(Error::new(name.span, message).with_help(help))
    }

    /// Returns the caller's parameters, with those that `call` sets.
    fn params_of(&self, call: &Call) -> Result<BTreeMap<String, String>, Error> {
        let mut params = self.params.clone();
        for arg in &call.args {
            let (Some(name), Some(value)) = (&arg.name, &arg.value.plain) else {
                let message = "a saved query takes named literals, as in `$name(user=\"ann\")`";
                return Err(Error::new(arg.value.span, message));
            };
            params.insert(name.text.clone(), value.clone());
        }
        Ok(params)
    }

    fn enter_saved_query(&self, call: &Call) -> Result<(), Error> {
        let name = &call.name.text;
        let mut enclosing = self.state.splicing.borrow_mut();
        if enclosing.contains(name) {
            return Err(Error::new(
                call.span,
                format!("the saved query `{name}` calls itself"),
            ));
        }
        if enclosing.len() == MAX_DEPTH {
            let message = format!("saved queries are nested more than {MAX_DEPTH} deep");
            return Err(Error::new(call.span, message));
        }
        enclosing.push(name.clone());
        self.state.spliced.borrow_mut().insert(name.clone());
        Ok(())
    }
}
