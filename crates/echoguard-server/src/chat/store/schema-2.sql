-- From format 1 to format 2. A NULL marks a row of format 1.
ALTER TABLE seats ADD sender TEXT;
-- The digest of the join code that was given.
ALTER TABLE seats ADD code TEXT;
ALTER TABLE seats ADD is_vacant INTEGER NOT NULL DEFAULT 0;
CREATE INDEX seats_by_sender ON seats (sender);

ALTER TABLE flags ADD value TEXT NOT NULL DEFAULT '1';

ALTER TABLE events ADD sender TEXT;
