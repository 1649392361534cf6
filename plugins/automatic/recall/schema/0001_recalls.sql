-- What each session has in its context. It holds no text, and the session's id only as a hash.
CREATE TABLE hipocampo.recall_sessions (
    namespace text COLLATE "C" NOT NULL,
    session bytea NOT NULL,
    -- The keys of the memories that were injected since the last compaction.
    shown bigint[] NOT NULL,
    compacted_at timestamptz,
    active_at timestamptz NOT NULL,
    PRIMARY KEY (namespace, session)
);

-- The latest prompts and failed commands. Older rows are pruned as new ones come.
CREATE TABLE hipocampo.recalls (
    namespace text COLLATE "C" NOT NULL,
    id uuid NOT NULL,
    at timestamptz NOT NULL,
    client text NOT NULL,
    session text NOT NULL,
    project text NOT NULL,
    kind text NOT NULL,
    prompt text NOT NULL,
    -- Why nothing was injected, or '' if something was.
    silence text NOT NULL,
    -- The key of the best memory that was not injected, and its score.
    nearest bigint,
    nearest_score real,
    PRIMARY KEY (namespace, id)
);
CREATE INDEX recalls_time ON hipocampo.recalls (namespace, at);
-- An erase empties the log if this plugin is off, since a prompt may quote the memory.
COMMENT ON TABLE hipocampo.recalls IS 'Disposable: recall';

CREATE TABLE hipocampo.recall_quotations (
    namespace text COLLATE "C" NOT NULL,
    recall uuid NOT NULL,
    key bigint NOT NULL,
    place integer NOT NULL,
    quotation text NOT NULL,
    score real NOT NULL,
    -- Whether it was quoted as the later statement of another.
    later boolean NOT NULL,
    PRIMARY KEY (namespace, recall, key),
    FOREIGN KEY (namespace, recall) REFERENCES hipocampo.recalls ON DELETE CASCADE,
    FOREIGN KEY (namespace, key) REFERENCES hipocampo.memories ON DELETE CASCADE
);
CREATE INDEX recall_quotations_memory ON hipocampo.recall_quotations (namespace, key);
COMMENT ON TABLE hipocampo.recall_quotations IS 'Disposable: recall';

-- The memories that the user found not useful for a prompt. A mark outlives the logged prompt.
CREATE TABLE hipocampo.recall_marks (
    namespace text COLLATE "C" NOT NULL,
    key bigint NOT NULL,
    recall uuid NOT NULL,
    -- A checksum of each of the prompt's terms, which is too short to give the word away.
    terms integer[] NOT NULL,
    PRIMARY KEY (namespace, key, recall),
    FOREIGN KEY (namespace, key) REFERENCES hipocampo.memories ON DELETE CASCADE
);
