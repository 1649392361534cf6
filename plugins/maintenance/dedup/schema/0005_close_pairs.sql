-- Whether the memory's meaning has been compared with its neighbours'. Any change to a memory
-- replaces its row, so it is compared again and its pairs go.
ALTER TABLE hipocampo.dedup_texts ADD COLUMN compared boolean NOT NULL DEFAULT false;
CREATE INDEX dedup_texts_waiting ON hipocampo.dedup_texts (namespace, key) WHERE NOT compared;

-- Derived: the pairs that those comparisons found to be close in meaning.
CREATE TABLE hipocampo.dedup_pairs (
    namespace text COLLATE "C" NOT NULL,
    newer bigint NOT NULL,
    older bigint NOT NULL,
    cosine real NOT NULL,
    -- The hashes of the two texts, in ascending order.
    wordings bigint[] NOT NULL,
    PRIMARY KEY (namespace, newer, older),
    FOREIGN KEY (namespace, newer) REFERENCES hipocampo.dedup_texts ON DELETE CASCADE,
    FOREIGN KEY (namespace, older) REFERENCES hipocampo.dedup_texts ON DELETE CASCADE
);
CREATE INDEX dedup_pairs_older ON hipocampo.dedup_pairs (namespace, older);
