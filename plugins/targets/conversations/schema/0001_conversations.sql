CREATE TABLE hipocampo.conversations (
    namespace text COLLATE "C" NOT NULL,
    key bigint NOT NULL,
    prompt text NOT NULL,
    answer text NOT NULL,
    PRIMARY KEY (namespace, key),
    FOREIGN KEY (namespace, key) REFERENCES hipocampo.memories ON DELETE CASCADE
);

-- Each form in which an exchange has arrived, so that it is known when it arrives again.
CREATE TABLE hipocampo.conversation_sightings (
    namespace text COLLATE "C" NOT NULL,
    key bigint NOT NULL,
    -- A hash of the other columns.
    id bytea NOT NULL,
    client text COLLATE "C" NOT NULL,
    session text COLLATE "C" NOT NULL,
    live boolean NOT NULL,
    -- Hashes of the masked texts. A missing answer is empty.
    prompt bytea NOT NULL,
    answer bytea NOT NULL,
    message text COLLATE "C" NOT NULL,
    at timestamptz,
    repeat integer NOT NULL,
    final boolean NOT NULL,
    PRIMARY KEY (namespace, key, id),
    FOREIGN KEY (namespace, key) REFERENCES hipocampo.memories ON DELETE CASCADE
);
CREATE INDEX conversation_sightings_prompt ON hipocampo.conversation_sightings (namespace, prompt);
CREATE INDEX conversation_sightings_session
    ON hipocampo.conversation_sightings (namespace, session);

-- The exchanges that an agent has read in order to draw notes from them.
CREATE TABLE hipocampo.conversation_reviews (
    namespace text COLLATE "C" NOT NULL,
    key bigint NOT NULL,
    PRIMARY KEY (namespace, key),
    FOREIGN KEY (namespace, key) REFERENCES hipocampo.memories ON DELETE CASCADE
);

CREATE TABLE hipocampo.capture_controls (
    namespace text COLLATE "C" PRIMARY KEY,
    paused_since timestamptz,
    retention_days integer
);

-- A folder has a row for each path that leads to it.
CREATE TABLE hipocampo.capture_exclusions (
    namespace text COLLATE "C" NOT NULL,
    -- A hash of the path.
    path bytea NOT NULL,
    -- The folder as it is shown, with any secret masked.
    folder text COLLATE "C" NOT NULL,
    PRIMARY KEY (namespace, path, folder)
);
