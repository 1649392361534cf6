-- What every machine calls a memory, and which changes its state here includes. It holds no text.
CREATE TABLE hipocampo.sync_links (
    namespace text COLLATE "C" NOT NULL,
    key bigint NOT NULL,
    name text COLLATE "C" NOT NULL,
    -- The start of the name, which the versions of a concurrent edit share.
    root text COLLATE "C" NOT NULL,
    state jsonb NOT NULL,
    -- The names of the memories that it refers to.
    refers text[] NOT NULL,
    -- Whether Review may have something to ask about it.
    doubtful boolean NOT NULL,
    -- It rises with each change of the state.
    serial bigint NOT NULL,
    PRIMARY KEY (namespace, key),
    FOREIGN KEY (namespace, key) REFERENCES hipocampo.memories ON DELETE CASCADE
);
CREATE INDEX sync_links_root ON hipocampo.sync_links (namespace, root);
CREATE INDEX sync_links_serial ON hipocampo.sync_links (namespace, serial);
CREATE INDEX sync_links_refers ON hipocampo.sync_links USING gin (refers) WHERE refers <> '{}';
CREATE INDEX sync_links_doubtful ON hipocampo.sync_links (namespace, key) WHERE doubtful;

CREATE TABLE hipocampo.sync_machines (
    namespace text COLLATE "C" PRIMARY KEY,
    -- The subfolder that this store writes to.
    machine text NOT NULL,
    last_serial bigint NOT NULL DEFAULT 0
);

CREATE TABLE hipocampo.sync_folders (
    namespace text COLLATE "C" NOT NULL,
    -- A hash of the path and the project.
    folder text COLLATE "C" NOT NULL,
    path text NOT NULL,
    project text,
    -- The kinds of memory that last travelled, and those that a server syncs, if it does.
    kinds text[] NOT NULL,
    automatic text[],
    -- How far the catalogue's revisions were looked at, and how far the links were sent.
    revision bigint NOT NULL DEFAULT 0,
    serial bigint NOT NULL DEFAULT 0,
    -- The files may hold erased text while the first count is ahead of the second.
    erasures bigint NOT NULL DEFAULT 0,
    scrubbed bigint NOT NULL DEFAULT 0,
    synced_at timestamptz,
    -- Why a server's last attempt failed.
    failure text,
    PRIMARY KEY (namespace, folder)
);

CREATE TABLE hipocampo.sync_files (
    namespace text COLLATE "C" NOT NULL,
    folder text COLLATE "C" NOT NULL,
    -- A hash of the file's name.
    file text COLLATE "C" NOT NULL,
    -- Its size and times when it was taken in, or NULL if it must be read again.
    stamp text,
    kinds text[] NOT NULL,
    PRIMARY KEY (namespace, folder, file),
    FOREIGN KEY (namespace, folder) REFERENCES hipocampo.sync_folders ON DELETE CASCADE
);

-- The states that each file holds, so that only what a folder lacks is written to it.
CREATE TABLE hipocampo.sync_lines (
    namespace text COLLATE "C" NOT NULL,
    folder text COLLATE "C" NOT NULL,
    file text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    digest text COLLATE "C" NOT NULL,
    root text COLLATE "C" NOT NULL,
    -- The number of edits that the state includes. It is 0 for the mark of an erase.
    depth integer NOT NULL,
    -- Whether it was passed over, because the memory here was outside what travels.
    passed boolean NOT NULL DEFAULT false,
    PRIMARY KEY (namespace, folder, file, name, digest),
    FOREIGN KEY (namespace, folder, file) REFERENCES hipocampo.sync_files ON DELETE CASCADE
);
CREATE INDEX sync_lines_root ON hipocampo.sync_lines (namespace, root);
