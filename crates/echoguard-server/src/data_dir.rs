//! The data folder, and the snapshot of the embedded guard in it.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, BufReader, BufWriter};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use echoguard::{Error, Guard, GuardBuilder};

use crate::observe::Observer;

pub struct DataDir {
    path: PathBuf,
    /// The system lets go of the lock when the process ends, however it ends.
    locked: File,
}

impl DataDir {
    pub fn open(path: Option<PathBuf>) -> anyhow::Result<Self> {
        let path = path.or_else(|| Some(dirs::data_local_dir()?.join("echoguard")));
        let path = path.context("this user has no data folder; name one with --data-dir")?;
        let opened = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&path)
            .and_then(|()| File::open(&path));
        let locked =
            opened.with_context(|| format!("cannot use the data folder {}", path.display()))?;
        match locked.try_lock() {
            Ok(()) => Ok(Self { path, locked }),
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "the data folder {} is in use by another echoguard; \
                     stop it, or choose another --data-dir",
                    path.display()
                )
            }
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("cannot lock {}", path.display()))
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn snapshot(&self) -> PathBuf {
        self.path.join("windows.snapshot")
    }

    /// The guard as it was last saved. A damaged snapshot is set aside, not fatal: it held
    /// minutes of state, and a guard that stays down costs more.
    pub fn restore(&self, builder: GuardBuilder, observer: &Observer) -> anyhow::Result<Guard> {
        let path = self.snapshot();
        let file = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(builder.build()?),
            file => file.with_context(|| format!("cannot read {}", path.display()))?,
        };
        match builder.clone().restore(BufReader::new(file)) {
            Err(error @ Error::SnapshotDamaged(_)) => {
                let kept = path.with_extension("damaged");
                let _ = fs::rename(&path, &kept);
                observer.metrics.snapshot_failures.inc();
                observer.warnings.set(
                    "restore",
                    Some(format!(
                        "started with no windows, since {error}; see {}",
                        kept.display()
                    )),
                );
                Ok(builder.build()?)
            }
            Err(error @ Error::SnapshotTooNew(_)) => Err(error).context(path.display().to_string()),
            guard => Ok(guard?),
        }
    }

    /// Replaces the snapshot whole, or leaves the old one.
    pub fn save(&self, guard: &Guard) -> anyhow::Result<()> {
        let (path, draft) = (self.snapshot(), self.snapshot().with_extension("new"));
        let write = || {
            let file = File::options()
                .write(true)
                .create(true)
                .truncate(true)
                .mode(0o600)
                .open(&draft)?;
            guard.save(BufWriter::new(&file))?;
            file.sync_all()?;
            fs::rename(&draft, &path)?;
            self.locked.sync_all()
        };
        write()
            .inspect_err(|_| _ = fs::remove_file(&draft))
            .with_context(|| format!("cannot write the snapshot {}", path.display()))
    }
}
