-- The project of each remote, repository and folder that has been seen.
CREATE TABLE hipocampo.project_places (
    namespace text COLLATE "C" NOT NULL,
    -- An absolute path, or a remote as host/owner/name.
    place text COLLATE "C" NOT NULL,
    kind text NOT NULL CHECK (kind IN ('remote', 'repository', 'folder')),
    project text NOT NULL,
    -- A repository's remote when it was last seen.
    remote text NOT NULL,
    -- This tells a repository from another that later takes its path.
    stamp text NOT NULL,
    PRIMARY KEY (namespace, place)
);

-- Renames and merges. The journal holds only their numbers, so that an erase can remove the names.
CREATE TABLE hipocampo.project_moves (
    namespace text COLLATE "C" NOT NULL,
    -- The operation that made the move.
    number bigint NOT NULL,
    source text NOT NULL,
    target text NOT NULL,
    merged boolean NOT NULL,
    -- The places that belong to the source. If there are none, a folder of that name may still join.
    places text[] NOT NULL,
    -- Memories with a higher key were saved after the move.
    last_key bigint NOT NULL,
    undone boolean NOT NULL DEFAULT false,
    PRIMARY KEY (namespace, number)
);
