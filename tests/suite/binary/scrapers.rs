//! Prometheus sees every increment: the first of a series, and the last of a pod.

use super::running::{Daemon, counter};

const FAILED: &str = r#"r_total{status="500"}"#;
const WAITING: &str = "for the final values to be scraped";

/// It has been scraped once, and would wait for far longer than a test does.
fn scraped_daemon() -> Daemon {
    let queries = counter("r", "groupBy(status)", "labels: {status: status}");
    let daemon = Daemon::run(&format!("shutdown: {{linger: 1h}}\nqueries:{queries}"));
    assert_eq!(daemon.scrape_as_prometheus().get(FAILED), None);
    daemon
}

fn terminate_with_new_lines(daemon: &mut Daemon) {
    daemon.folder.append("app.log", "status=500\n".repeat(7));
    daemon.terminate();
    daemon.eventually("its wait", |daemon| {
        daemon.output().contains(WAITING).then_some(())
    });
}

#[test]
fn a_new_series_rises_from_0_even_across_a_reload() {
    let mut daemon = scraped_daemon();
    daemon.folder.append("app.log", "status=500\n".repeat(7));
    daemon.scrape_with(&[(FAILED, 7.0)]);
    daemon.edit_config("1h", "2h");
    daemon.scrape_with(&[(r#"tailspan_config_reloads_total{outcome="ok"}"#, 1.0)]);
    assert_eq!(
        [(); 2].map(|()| daemon.scrape_as_prometheus()[FAILED]),
        [0.0, 7.0]
    );

    daemon.edit_config("2h", "3h");
    daemon.scrape_with(&[(r#"tailspan_config_reloads_total{outcome="ok"}"#, 2.0)]);
    assert_eq!(
        daemon.scrape_as_prometheus()[FAILED],
        7.0,
        "a second 0 would be a reset"
    );
}

#[test]
fn after_sigterm_it_waits_until_the_scraper_has_the_final_values() {
    let mut daemon = scraped_daemon();
    terminate_with_new_lines(&mut daemon);
    daemon.scrape_with(&[(FAILED, 7.0)]);
    assert_eq!(
        [(); 2].map(|()| daemon.scrape_as_prometheus()[FAILED]),
        [0.0, 7.0]
    );
    assert_eq!(daemon.exit_status(), Some(0));
}

#[test]
fn it_waits_by_default() {
    let mut daemon = Daemon::run(&format!("queries:{}", counter("r", "count()", "")));
    daemon.scrape_as_prometheus();
    terminate_with_new_lines(&mut daemon);
    assert_eq!(daemon.scrape_as_prometheus()["r_total"], 7.0);
}

#[test]
fn it_does_not_wait_if_nothing_has_changed_or_after_sigint_or_a_second_signal() {
    let endings: [fn(&mut Daemon); 3] = [
        |daemon| daemon.terminate(),
        |daemon| {
            daemon.folder.append("app.log", "status=500\n");
            daemon.signal("INT");
        },
        |daemon| {
            terminate_with_new_lines(daemon);
            daemon.terminate();
        },
    ];
    for end in endings {
        let mut daemon = scraped_daemon();
        end(&mut daemon);
        assert_eq!(daemon.exit_status(), Some(0), "{}", daemon.output());
    }
}
