-- The items of LangGraph stores. Each has a memory, which holds its masked text for search.
CREATE TABLE hipocampo.langgraph_items (
    namespace text COLLATE "C" NOT NULL,
    -- A hash of the path and the name, which together may be too long for an index.
    digest bytea NOT NULL,
    key bigint NOT NULL,
    -- The labels of LangGraph's namespace, each followed by a full stop.
    path text COLLATE "C" NOT NULL,
    -- LangGraph's key, and the value as JSON. Unlike text and jsonb, bytes keep them exactly.
    name bytea NOT NULL,
    value bytea NOT NULL,
    -- The value again, for filters.
    fields jsonb NOT NULL,
    created_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL,
    ttl interval,
    -- From then on the item is hidden, and the next sweep erases it. A delete sets this too.
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (namespace, digest),
    FOREIGN KEY (namespace, key) REFERENCES hipocampo.memories ON DELETE CASCADE
);
CREATE INDEX langgraph_items_memory ON hipocampo.langgraph_items (namespace, key);
CREATE INDEX langgraph_items_path ON hipocampo.langgraph_items (namespace, path, created_at);
