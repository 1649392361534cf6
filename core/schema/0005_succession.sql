ALTER TABLE hipocampo.memories
    -- The ids of the memories that hold beside this one, although they resemble it.
    ADD distinct_from text[] NOT NULL DEFAULT '{}',
    -- For each field taken from a superseded memory, the value that it had before.
    ADD inherited jsonb NOT NULL DEFAULT '{}',
    -- The fingerprint without what was inherited, or NULL if nothing was.
    ADD own_fingerprint bytea,
    -- When a superseded memory stopped holding. It is only set once its successor is erased.
    ADD ended_at timestamptz;

CREATE INDEX memories_distinct ON hipocampo.memories (namespace, key) WHERE distinct_from <> '{}';
CREATE INDEX memories_own_fingerprint ON hipocampo.memories (namespace, own_fingerprint)
    WHERE own_fingerprint IS NOT NULL;
CREATE INDEX memories_replaced ON hipocampo.memories (namespace, replaced_by)
    WHERE replaced_by IS NOT NULL;
CREATE INDEX memories_retired ON hipocampo.memories (namespace, key) WHERE status = 'retired';
