-- Derived: a later passage that may replace an earlier one. An edit makes new passages, so a
-- pair leaves with the wording that it was judged on.
CREATE TABLE hipocampo.later_pairs (
    namespace text COLLATE "C" NOT NULL,
    earlier bigint NOT NULL,
    later bigint NOT NULL,
    likelihood real NOT NULL,
    PRIMARY KEY (namespace, earlier, later),
    FOREIGN KEY (namespace, earlier) REFERENCES hipocampo.passages ON DELETE CASCADE,
    FOREIGN KEY (namespace, later) REFERENCES hipocampo.passages ON DELETE CASCADE
);
CREATE INDEX later_pairs_later ON hipocampo.later_pairs (namespace, later);

-- The passages that have yet to be compared with their neighbours.
CREATE TABLE hipocampo.later_queue (
    namespace text COLLATE "C" NOT NULL,
    passage bigint NOT NULL,
    PRIMARY KEY (namespace, passage),
    FOREIGN KEY (namespace, passage) REFERENCES hipocampo.passages ON DELETE CASCADE
);
