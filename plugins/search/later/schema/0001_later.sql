-- Derived: a later memory that may replace an earlier passage. An edit makes new passages, so a
-- pair leaves with the earlier wording that it was judged on.
CREATE TABLE hipocampo.later_pairs (
    namespace text COLLATE "C" NOT NULL,
    earlier bigint NOT NULL,
    later bigint NOT NULL,
    -- The passage of the later memory that was judged, or 0 if that memory took the pair over
    -- from one that it superseded.
    passage bigint NOT NULL,
    likelihood real NOT NULL,
    PRIMARY KEY (namespace, earlier, later),
    FOREIGN KEY (namespace, earlier) REFERENCES hipocampo.passages ON DELETE CASCADE,
    FOREIGN KEY (namespace, later) REFERENCES hipocampo.memories ON DELETE CASCADE
);
CREATE INDEX later_pairs_later ON hipocampo.later_pairs (namespace, later);

-- The passages that have yet to be compared with their neighbours.
CREATE TABLE hipocampo.later_queue (
    namespace text COLLATE "C" NOT NULL,
    passage bigint NOT NULL,
    PRIMARY KEY (namespace, passage),
    FOREIGN KEY (namespace, passage) REFERENCES hipocampo.passages ON DELETE CASCADE
);
