//! The command line in a terminal, and as it follows growing logs.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Child, Command};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use super::running::Daemon;
use super::{Folder, run, tailspan};

const WIDTH: usize = 60;

/// A command that is ended with the test.
struct Running {
    child: Child,
    output: Box<dyn BufRead>,
}

impl Running {
    /// Its standard output and error are a terminal.
    fn in_terminal(mut command: Command) -> Self {
        let terminal =
            openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&terminal)
            .and_then(|()| unlockpt(&terminal))
            .unwrap();
        tcsetwinsize(
            &terminal,
            Winsize {
                ws_row: 24,
                ws_col: WIDTH as u16,
                ws_xpixel: 0,
                ws_ypixel: 0,
            },
        )
        .unwrap();
        let path = ptsname(&terminal, Vec::new())
            .unwrap()
            .into_string()
            .unwrap();
        let [stdout, stderr] = [(); 2].map(|()| {
            File::options()
                .write(true)
                .custom_flags(OpenptFlags::NOCTTY.bits() as i32)
                .open(&path)
                .unwrap()
        });
        let child = command
            .env("TERM", "xterm")
            .stdout(stdout)
            .stderr(stderr)
            .spawn()
            .unwrap();
        Self {
            child,
            output: Box::new(BufReader::new(File::from(terminal))),
        }
    }

    fn piped(args: &[&str]) -> Self {
        let mut child = tailspan(args).spawn().unwrap();
        Self {
            output: Box::new(BufReader::new(child.stdout.take().unwrap())),
            child,
        }
    }

    fn feed(&mut self, text: &str) {
        self.child
            .stdin
            .as_ref()
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
    }

    /// All that it prints from now up to and including `end`.
    #[track_caller]
    fn until(&mut self, end: &str) -> String {
        let mut seen = Vec::new();
        while !seen.ends_with(end.as_bytes()) {
            let read = self.output.by_ref().take(1).read_to_end(&mut seen);
            assert_eq!(
                read.ok(),
                Some(1),
                "no {end:?} in {:?}",
                String::from_utf8_lossy(&seen)
            );
        }
        String::from_utf8(seen).unwrap()
    }

    /// Ends its input, and gives the rest of its output.
    fn rest(mut self) -> String {
        drop(self.child.stdin.take());
        let mut rest = Vec::new();
        // A terminal that nothing holds open any longer gives an error in place of an end.
        let _ = self.output.read_to_end(&mut rest);
        assert!(self.child.wait().unwrap().success());
        String::from_utf8(rest).unwrap().replace("\r\n", "\n")
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// From a file, since a slow pipe would bring a progress bar. Only the result's lines are given.
fn shown(args: &[&str], log: &str, no_color: &str) -> String {
    let folder = Folder::new();
    let mut command = tailspan(&[&["query"], args, &[&folder.append("app.log", log)]].concat());
    command.env("NO_COLOR", no_color);
    let output = Running::in_terminal(command).rest();
    output.rsplit("\x1b[2K").next().unwrap().to_owned()
}

#[test]
fn a_table_fits_the_terminal_and_cuts_text_but_no_number() {
    let log = format!(
        "name=日本語{} n=12345678901234567890\nname=b n=7\n",
        "x".repeat(100)
    );
    let expected = format!(
        "name{:55}n\n日本語{}…  12345678901234567890\nb{:58}7\n",
        "",
        "x".repeat(31),
        ""
    );
    assert_eq!(shown(&["select([name, n])"], &log, "1"), expected);
    assert!(
        run(&["query", "select([name, n])"], &log)
            .output()
            .contains(&"x".repeat(100))
    );

    let wide: String = ('a'..='e')
        .map(|name| format!("{name}=1234567890123456 "))
        .collect();
    assert!(
        shown(&["select([a, b, c, d, e])"], &wide, "1")
            .starts_with("no room for 2 of 5 columns: d, e\n")
    );
}

#[test]
fn colour_is_for_a_terminal_without_no_color() {
    assert_eq!(
        shown(&["count()"], "a\n", ""),
        "\x1b[1m_count\x1b[0m\n     1\n"
    );
    assert_eq!(shown(&["count()"], "a\n", "1"), "_count\n     1\n");
}

#[test]
fn no_output_lets_a_log_steer_the_terminal() {
    for output in ["table", "chart", "csv", "json", "ndjson"] {
        let log = "{\"ts\":1700000000,\"k\":\"\\u001b[2J\u{9b}\u{7f}\u{202e}é…\"}\n";
        let printed = shown(&["-o", output, "timeChart(k)"], log, "1");
        assert!(
            printed.contains("[2J") && !printed.contains(['\x1b', '\u{9b}', '\u{7f}', '\u{202e}']),
            "{printed:?}"
        );
    }
}

#[test]
fn a_time_series_is_a_chart_in_a_terminal_and_a_table_in_a_pipe() {
    let line =
        |(second, ms): (usize, u32)| format!("ts={} status=500 ms={ms}\n", 1_700_000_000 + second);
    let log: String = [0, 10, 20, 1, 15, 20, 5]
        .into_iter()
        .enumerate()
        .map(line)
        .collect();
    let query = "timeChart(status, span=1s, function=max(ms))";
    let chart = shown(&[query], &log, "1");
    let lines: Vec<_> = chart.lines().collect();
    let [blank, full, half] = [" ", "█", "▄"].map(|glyph| glyph.repeat(8));
    assert_eq!(lines[0], "500  min 0  max 20  last 5", "\n{chart}");
    assert_eq!(
        lines[1],
        format!("20 ┤{blank}{blank}{full}{blank}{blank}{full}"),
        "\n{chart}"
    );
    assert_eq!(
        lines[10],
        format!(" 0 ┤{blank}{full}{full}{half}{full}{full}{full}"),
        "\n{chart}"
    );
    assert_eq!(
        lines[12],
        format!("    2023-11-14T22:13:20Z{:16}2023-11-14T22:13:26Z", "")
    );
    assert!(run(&["query", query], &log).output().starts_with("_bucket"));
    assert!(shown(&["-o", "table", query], &log, "1").starts_with("_bucket"));
    let renamed = "timeChart(ms, span=1s) | rename(ms, as=other)";
    assert!(shown(&[renamed], &log, "1").starts_with("_bucket"));
    assert!(
        shown(&["tail(9) | timeChart(ms, span=1s)"], &log, "1")
            .contains("\n15  min 0  max 1  last 0\n")
    );

    let dense = shown(&["timeChart(span=10ms)"], &log, "1");
    assert!(
        dense.contains("the highest of 11 slots")
            && dense.lines().all(|line| line.chars().count() <= WIDTH)
    );
}

#[test]
fn a_long_read_shows_its_progress_and_then_clears_it() {
    let mut query = Running::in_terminal(tailspan(&["query", "-o", "ndjson", "count()"]));
    query.feed("a\nb\n");
    assert!(query.until(" 4 B").contains("reading"));
    assert!(query.rest().ends_with("\x1b[2K{\"_count\":\"2\"}\n"));
}

#[test]
fn follow_prints_each_match_once_through_a_rotation() {
    let folder = Folder::new();
    let log = folder.append("app[1].log", "n=1\nn=2\n");
    let mut query = Running::piped(&["query", "--follow", "n != 2 | select(n)", &log]);
    assert_eq!(query.until("1\n"), "n\n1\n");
    folder.append("app[1].log", "n=3\n");
    assert_eq!(query.until("\n"), "3\n");
    std::fs::rename(&log, folder.path("old.log")).unwrap();
    folder.append("app[1].log", "n=2\nn=4\n");
    assert_eq!(query.until("\n"), "4\n");
    run(&["query", "-f", "*", &folder.path("absent.log")], "").assert_fails(1, &["cannot read"]);
    run(&["query", "-f", "-o", "csv", "*", &log], "").assert_fails(2, &["ndjson"]);
}

#[test]
fn follow_shows_an_aggregate_again_when_it_changes_and_ends_with_its_input() {
    let mut query = Running::piped(&["query", "--follow", "sum(n)"]);
    query.feed("n=1\nn=2\n");
    query.until("_sum\n3\n");
    query.feed("n=4\n");
    assert_eq!(query.rest(), "\n_sum\n7\n");
}

#[test]
fn follow_works_on_a_daemon() {
    let daemon = Daemon::run("");
    daemon.folder.append("app.log", "n=1\n");
    let follow = |query| Running::piped(&["query", "--follow", "--url", &daemon.api_url, query]);
    let mut rows = follow("select(n)");
    let mut total = follow("sum(n)");
    assert_eq!(rows.until("1\n"), "n\n1\n");
    total.until("_sum\n1\n");
    daemon.folder.append("app.log", "n=2\n");
    assert_eq!(
        [rows.until("\n"), total.until("3\n")],
        ["2\n", "\n_sum\n3\n"]
    );
}

#[test]
fn every_command_has_examples_and_is_completed() {
    let help = run(&["--help"], "").output();
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    let commands: Vec<_> = listed.filter(|command| *command != "help").collect();
    assert!(commands.contains(&"query"));
    let scripts = ["bash", "zsh", "fish"].map(|shell| run(&["completions", shell], "").output());
    for command in commands {
        let help = run(&[command, "--help"], "").output();
        assert!(
            help.split_once("Examples:")
                .is_some_and(|(_, examples)| examples.contains(command)),
            "{help}"
        );
        assert!(
            scripts
                .iter()
                .all(|script| script.contains(command) && script.contains("follow"))
        );
    }
}
