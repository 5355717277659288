-- Invented data, for SQLite.
CREATE TABLE platform (platform_id integer PRIMARY KEY, name text NOT NULL UNIQUE);
CREATE TABLE cv (cv_id integer PRIMARY KEY, term text NOT NULL UNIQUE);
CREATE TABLE marker (
    marker_id integer PRIMARY KEY,
    platform_id integer NOT NULL REFERENCES platform,
    strand_id integer REFERENCES cv,
    name text NOT NULL,
    position integer CHECK (position > 0),
    props json
);
INSERT INTO platform VALUES (1, 'Chip A');
INSERT INTO cv (term) VALUES ('TOP'), ('BOT'), ('Mixed'), ('source');
