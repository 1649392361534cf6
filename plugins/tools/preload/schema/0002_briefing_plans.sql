-- The memories whose text names a day after their own, each with the last such day.
CREATE TABLE hipocampo.briefing_plans (
    namespace text COLLATE "C" NOT NULL,
    key bigint NOT NULL,
    last_day date NOT NULL,
    PRIMARY KEY (namespace, key),
    FOREIGN KEY (namespace, key) REFERENCES hipocampo.memories ON DELETE CASCADE
);
