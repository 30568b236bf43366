use super::*;
use crate::export::traces::settings::Protocol;

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const ON: (&str, &str) = (ENDPOINT, "http://collector.test");
const GRPC: (&str, &str) = ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc");

fn settings(variables: &[(&str, &str)]) -> Option<ExportSettings> {
    resolve(&OtlpOptions::default(), variables).unwrap()
}

#[test]
fn export_is_off_without_an_endpoint_or_when_disabled() {
    for variables in [
        &[GRPC][..],
        &[(ENDPOINT, "")],
        &[ON, ("OTEL_SDK_DISABLED", "TRUE")],
        &[ON, ("OTEL_TRACES_EXPORTER", "none")],
    ] {
        assert!(settings(variables).is_none(), "{variables:?}");
    }
    assert!(
        settings(&[
            ON,
            ("OTEL_SDK_DISABLED", "false"),
            ("OTEL_TRACES_EXPORTER", "console, otlp")
        ])
        .is_some()
    );
}

#[test]
fn the_endpoint_follows_the_specification() {
    let insecure = ("OTEL_EXPORTER_OTLP_INSECURE", "true");
    for (variables, expected) in [
        (&[ON][..], "http://collector.test/v1/traces"),
        (
            &[(ENDPOINT, "https://c.test/otlp/?k=v")],
            "https://c.test/otlp/v1/traces?k=v",
        ),
        (
            &[
                ON,
                ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "http://t.test/x"),
            ],
            "http://t.test/x",
        ),
        (&[ON, GRPC], "http://collector.test/"),
        (&[(ENDPOINT, "c.test:4317"), GRPC], "https://c.test:4317/"),
        (
            &[(ENDPOINT, "c.test:4317"), GRPC, insecure],
            "http://c.test:4317/",
        ),
        (
            &[(ENDPOINT, "https://[::1]:4317"), GRPC, insecure],
            "https://[::1]:4317/",
        ),
    ] {
        assert_eq!(settings(variables).unwrap().endpoint.to_string(), expected);
    }
}

#[test]
fn the_file_beats_the_variables_which_fill_in_the_rest() {
    let options = OtlpOptions {
        endpoint: Some("http://file.test".into()),
        ..OtlpOptions::default()
    };
    let sampler = [
        ("OTEL_TRACES_SAMPLER", "parentbased_traceidratio"),
        ("OTEL_TRACES_SAMPLER_ARG", "0.5"),
    ];
    let settings = resolve(&options, &[ON, GRPC, sampler[0], sampler[1]])
        .unwrap()
        .unwrap();
    assert_eq!(settings.collector(), "http://file.test");
    assert_eq!(
        (settings.protocol, settings.sampling.ratio),
        (Protocol::Grpc, 0.5)
    );
}

#[test]
fn the_service_name_variable_beats_the_resource_attribute() {
    let name = |variables| {
        settings(variables)
            .unwrap()
            .resource
            .get(&"service.name".into())
            .unwrap()
            .to_string()
    };
    let variables = [
        ON,
        ("OTEL_RESOURCE_ATTRIBUTES", "a=b, service.name=x%2Cy"),
        ("OTEL_SERVICE_NAME", "z"),
    ];
    assert_eq!(
        [1, 2, 3].map(|count| name(&variables[..count])),
        ["tailspan", "x,y", "z"]
    );
}

#[test]
fn a_bad_endpoint_or_identity_is_named_and_no_secret_is_shown() {
    for (name, value) in [
        (ENDPOINT, "secret.test:4318"),
        (ENDPOINT, "http://user:secret@c.test"),
        (ENDPOINT, "http://c.test:99999"),
        ("OTEL_EXPORTER_OTLP_CLIENT_KEY", "key.pem"),
    ] {
        let error = resolve(&OtlpOptions::default(), &[ON, (name, value)])
            .unwrap_err()
            .to_string();
        assert!(error.contains(name) && !error.contains("secret"), "{error}");
    }
    assert!(
        !format!(
            "{:?}",
            settings(&[ON, ("OTEL_EXPORTER_OTLP_HEADERS", "key=secret")])
        )
        .contains("secret")
    );
}

#[test]
fn any_other_bad_variable_counts_as_unset() {
    let shown = |variables: &[(&str, &str)]| {
        let ExportSettings {
            protocol,
            headers,
            timeout,
            gzip,
            sampling,
            batching,
            resource,
            ..
        } = settings(variables).unwrap();
        format!(
            "{:?}",
            (
                protocol,
                headers,
                timeout,
                gzip,
                sampling,
                batching,
                resource.len()
            )
        )
    };
    let timeout = ("OTEL_EXPORTER_OTLP_TIMEOUT", "7");
    for bad in [
        ("OTEL_EXPORTER_OTLP_HEADERS", "secret"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "key=secret%0D%0Aother: x"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "udp"),
        ("OTEL_EXPORTER_OTLP_TRACES_TIMEOUT", "10s"),
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "zstd"),
        ("OTEL_RESOURCE_ATTRIBUTES", "a=b,c"),
        ("OTEL_TRACES_SAMPLER", "jaeger_remote"),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "0"),
        ("OTEL_SDK_DISABLED", "1"),
    ] {
        assert_eq!(shown(&[ON, timeout, bad]), shown(&[ON, timeout]), "{bad:?}");
    }
    assert_eq!(
        settings(&[ON, ("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "0")])
            .unwrap()
            .max_text_bytes,
        0
    );
}
