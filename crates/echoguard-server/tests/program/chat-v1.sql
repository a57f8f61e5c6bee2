-- A dump of a database of format 1.
PRAGMA foreign_keys = OFF;
BEGIN TRANSACTION;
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
INSERT INTO "events" VALUES('lobby',1,1798948987323,'ann','one','a22f7aa0790e5680bfd30860b9fa471e',0);
INSERT INTO "events" VALUES('lobby',2,1798948987333,'ann','二','5f56d2d329026d440ff7e828a1806947',0);
CREATE TABLE flags (name TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
CREATE TABLE receipts (
    receipt TEXT PRIMARY KEY,
    seq INTEGER NOT NULL,
    until INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO "receipts" VALUES('5f56d2d329026d440ff7e828a1806947',2,1798952587333);
INSERT INTO "receipts" VALUES('a22f7aa0790e5680bfd30860b9fa471e',1,1798952587323);
CREATE TABLE rooms (
    room TEXT PRIMARY KEY,
    head INTEGER NOT NULL,
    posted INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO "rooms" VALUES('lobby',2,1798948987333);
CREATE TABLE seats (
    seat TEXT PRIMARY KEY,
    nick TEXT NOT NULL,
    token_hash TEXT NOT NULL,
    seen INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO "seats" VALUES('ffa842c32eb10df68ce77737e323e40c','ann','da01bda0656bb8dff75b5e50417e66b1',1798948987313);
CREATE INDEX seats_by_seen ON seats (seen);
CREATE INDEX receipts_by_end ON receipts (until);
COMMIT;
PRAGMA user_version = 1;
-- The login must not have gone idle by the day of the test.
UPDATE seats SET seen = unixepoch() * 1000;
