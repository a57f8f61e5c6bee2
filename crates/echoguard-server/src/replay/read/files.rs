//! The files that the command line names, and the room and space that each stands for.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use foldhash::HashMap;
use serde::Deserialize;

const ENDINGS: [&str; 7] = ["json", "jsonl", "ndjson", "csv", "tsv", "txt", "log"];
/// Deeper than any export, and an end to links that lead in a circle.
const MAX_DEPTH: usize = 8;

#[derive(Default)]
pub struct Source {
    /// `-` is standard input.
    pub path: PathBuf,
    /// The room and the space of rows that name none.
    pub room: String,
    pub space: String,
    /// The day in the file's name, for rows that have only a time of day.
    pub date: String,
    /// It was found in a folder, where not every file need be a log.
    pub is_found: bool,
}

impl Source {
    pub fn is_stdin(&self) -> bool {
        self.path.as_os_str() == "-"
    }

    pub fn name(&self) -> String {
        if self.is_stdin() {
            "standard input".into()
        } else {
            self.path.display().to_string()
        }
    }
}

#[derive(Default)]
pub struct Sources {
    pub files: Vec<Source>,
    /// The names of senders' ids, from a Slack export's list of users.
    pub names: HashMap<String, String>,
}

impl Sources {
    pub fn find(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let mut sources = Self::default();
        for path in paths {
            if !path.is_dir() {
                sources.add(path, false);
                continue;
            }
            let before = sources.files.len();
            sources
                .add_folder(path, 0)
                .with_context(|| path.display().to_string())?;
            let endings = ENDINGS.join(", .");
            ensure!(
                sources.files.len() > before,
                "{} has no file that ends in .{endings}",
                path.display()
            );
        }
        if sources.files.len() > 1 {
            let folder = paths.first().filter(|path| path.is_dir());
            let space = folder
                .and_then(|folder| last_name(folder))
                .unwrap_or("files".into());
            sources
                .files
                .iter_mut()
                .for_each(|file| file.space.clone_from(&space));
        }
        Ok(sources)
    }

    fn add_folder(&mut self, folder: &Path, depth: usize) -> anyhow::Result<()> {
        let entries = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
        let mut paths: Vec<_> = entries.collect::<std::io::Result<_>>()?;
        paths.retain(|path| {
            !path
                .file_name()
                .is_some_and(|it| it.as_encoded_bytes().starts_with(b"."))
        });
        paths.sort();
        // The files at the top of a Slack export describe it. Its messages are in the folders.
        let is_slack = folder.join("channels.json").is_file();
        if is_slack {
            self.read_slack_users(&folder.join("users.json"));
        }
        for path in paths {
            let ending = path.extension().unwrap_or_default();
            if path.is_dir() && depth < MAX_DEPTH {
                self.add_folder(&path, depth + 1)?;
            } else if !is_slack
                && ENDINGS
                    .iter()
                    .any(|known| ending.eq_ignore_ascii_case(known))
            {
                self.add(&path, true);
            }
        }
        Ok(())
    }

    /// Without the list, senders are shown by their ids.
    fn read_slack_users(&mut self, path: &Path) {
        #[derive(Deserialize)]
        struct User {
            id: String,
            name: String,
        }
        let users = std::fs::read(path)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let users: Vec<User> = users.unwrap_or_default();
        self.names
            .extend(users.into_iter().map(|user| (user.id, user.name)));
    }

    /// A file is a room. Clients that write a file a day put the day in its name.
    fn add(&mut self, path: &Path, is_found: bool) {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let day_at = stem.len().saturating_sub("2026-01-17".len());
        let is_date =
            |(_, day): &(&str, &str)| day.contains('-') && day.parse::<jiff::civil::Date>().is_ok();
        let (name, date) = stem
            .split_at_checked(day_at)
            .filter(is_date)
            .unwrap_or((&stem, ""));
        let name =
            Some(name.trim_end_matches(['-', '_', '.', ' '])).filter(|name| !name.is_empty());
        let folder = || last_name(path.parent().filter(|_| !date.is_empty())?);
        let room = name
            .map(String::from)
            .or_else(folder)
            .unwrap_or("log".into());
        self.files.push(Source {
            path: path.into(),
            room,
            space: String::new(),
            date: date.into(),
            is_found,
        });
    }
}

fn last_name(path: &Path) -> Option<String> {
    let whole = std::path::absolute(path).ok()?;
    Some(whole.file_name()?.to_string_lossy().into_owned())
}
