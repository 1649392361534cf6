-- The notes that are worded as a decision, and the profile facts that have a cue word.
-- A briefing reads only the latest memories, and finds older ones of worth through this table.
CREATE TABLE hipocampo.briefing_marks (
    namespace text COLLATE "C" NOT NULL,
    key bigint NOT NULL,
    PRIMARY KEY (namespace, key),
    FOREIGN KEY (namespace, key) REFERENCES hipocampo.memories ON DELETE CASCADE
);
