mod collector;
mod delivery;
mod settings;
mod spans;

use super::settings::SettingsError;
use super::*;

fn resolve(
    options: &OtlpOptions,
    variables: &[(&str, &str)],
) -> Result<Option<ExportSettings>, SettingsError> {
    let variables: HashMap<_, _> = variables.iter().copied().collect();
    ExportSettings::resolve(options, &|name| {
        variables.get(name).map(|value| value.to_string())
    })
}
