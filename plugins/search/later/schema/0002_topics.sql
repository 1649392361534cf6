-- Derived: the common topics that each short passage touches. In a large store, a change is often
-- not among the nearest neighbours of the note that it replaces, but is found by its topic.
CREATE TABLE hipocampo.later_topics (
    namespace text COLLATE "C" NOT NULL,
    passage bigint NOT NULL,
    topic text COLLATE "C" NOT NULL,
    PRIMARY KEY (namespace, passage, topic),
    FOREIGN KEY (namespace, passage) REFERENCES hipocampo.passages ON DELETE CASCADE
);
CREATE INDEX later_topics_topic ON hipocampo.later_topics (namespace, topic, passage);
