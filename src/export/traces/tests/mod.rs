mod collector;
mod delivery;
mod settings;
mod spans;

use super::*;

fn resolve(options: &OtlpOptions, variables: &[(&str, &str)]) -> Result<Option<Settings>, String> {
    let variables: HashMap<_, _> = variables.iter().copied().collect();
    Settings::resolve(options, &|name| {
        variables.get(name).map(|value| value.to_string())
    })
}
