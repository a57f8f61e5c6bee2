//! Benchmarks beside peers, the calibration of the presets, and the soak. `scripts/bench` runs it.

mod chat;
mod client;
mod embedded;
mod http;
mod kinds;
mod log;
mod packages;
mod presets;
mod process;
mod redis;
mod replay;
mod soak;
mod table;
mod texts;
mod traffic;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

use table::Table;
use traffic::Corpus;

#[derive(Parser)]
enum Command {
    /// Print the table of docs/performance.md
    Speed {
        /// Logs in replay's native form to take texts from [default: generated texts]
        logs: Vec<PathBuf>,
        /// Run only these parts
        #[arg(long, value_delimiter = ',')]
        only: Vec<Part>,
    },
    /// Print the tables of docs/rules.md
    Presets { logs: Vec<PathBuf> },
    /// Load two nodes while Redis is frozen, killed and failed over
    Soak {
        #[arg(long, default_value_t = 3)]
        rounds: u32,
    },
    #[command(hide = true)]
    Memory { of: String, windows: u64 },
    #[command(hide = true)]
    EmptyHandler { port: u16 },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Texts,
    Embedded,
    Packages,
    Redis,
    Http,
    Chat,
    Replay,
}

fn main() {
    match Command::parse() {
        Command::Speed { logs, only } => speed(&logs, &only),
        Command::Presets { logs } => presets::run(&logs),
        Command::Soak { rounds } => soak::run(rounds),
        Command::Memory { of, windows } => embedded::print_memory(&of, windows),
        Command::EmptyHandler { port } => http::serve_empty_handler(port),
    }
}

fn speed(logs: &[PathBuf], only: &[Part]) {
    let cores = std::thread::available_parallelism().unwrap();
    println!("{}, {cores} cores", process::cpu_name());
    let is_wanted = |part: &&Part| only.is_empty() || only.contains(part);
    for part in Part::value_variants().iter().filter(is_wanted) {
        let corpora = match part {
            _ if !logs.is_empty() => logs.iter().map(|path| Corpus::read(path)).collect(),
            Part::Texts => kinds::all(),
            _ => vec![kinds::mixed()],
        };
        let mut table = Table::default();
        for corpus in &corpora {
            table.start_column(&corpus.name);
            match part {
                Part::Texts => texts::run(corpus, &mut table),
                Part::Embedded => embedded::run(corpus, &mut table),
                Part::Packages => packages::run(corpus, &mut table),
                Part::Redis => redis::run(corpus, &mut table),
                Part::Http => http::run(corpus, &mut table),
                Part::Chat => chat::run(corpus, &mut table),
                Part::Replay => replay::run(corpus, &mut table),
            }
        }
        println!("\n{table}");
    }
}
