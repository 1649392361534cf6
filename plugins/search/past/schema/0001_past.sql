-- Derived: the passages of superseded memories. They are kept apart from those of live memories,
-- so that an ordinary search never reads them.
CREATE TABLE hipocampo.past_passages (
    namespace text COLLATE "C" NOT NULL,
    key bigint NOT NULL,
    field text NOT NULL,
    start integer NOT NULL,
    -- The revision of the memory that this was cut from.
    revision bigint NOT NULL,
    text text NOT NULL,
    terms text[] COLLATE "C" NOT NULL,
    -- NULL until the passage is embedded.
    model text,
    -- Half-precision floats. It is empty where the embedder refused the text.
    embedding bytea,
    PRIMARY KEY (namespace, key, field, start),
    FOREIGN KEY (namespace, key) REFERENCES hipocampo.memories ON DELETE CASCADE
);
COMMENT ON TABLE hipocampo.past_passages IS 'Disposable: past';
