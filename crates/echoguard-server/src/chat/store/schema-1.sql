-- Format 1. Times are Unix milliseconds.
CREATE TABLE seats (
    seat TEXT PRIMARY KEY,
    nick TEXT NOT NULL,
    token_hash TEXT NOT NULL,
    seen INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX seats_by_seen ON seats (seen);

CREATE TABLE flags (name TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

CREATE TABLE rooms (
    room TEXT PRIMARY KEY,
    head INTEGER NOT NULL,
    posted INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE events (
    room TEXT NOT NULL REFERENCES rooms ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    time INTEGER NOT NULL,
    nick TEXT NOT NULL,
    message TEXT NOT NULL,
    receipt TEXT NOT NULL,
    -- 0 for a message.
    deletes INTEGER NOT NULL,
    PRIMARY KEY (room, seq)
) STRICT;

CREATE TABLE receipts (
    receipt TEXT PRIMARY KEY,
    seq INTEGER NOT NULL,
    until INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX receipts_by_end ON receipts (until);
