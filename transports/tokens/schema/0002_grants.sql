-- What a token's holder allowed one OAuth client. Its code and tokens are kept only as hashes.
CREATE TABLE hipocampo.grants (
    namespace text COLLATE "C" NOT NULL,
    id text NOT NULL,
    -- Every look-up joins this to `tokens`. A foreign key would stop a repair from remaking that table.
    token_sha256 bytea NOT NULL,
    client_id text NOT NULL,
    client_name text NOT NULL,
    redirect_uri text NOT NULL,
    redirect_uri_given boolean NOT NULL,
    -- The URL of the MCP server for which the grant was made.
    resource text NOT NULL,
    code_challenge text NOT NULL,
    code_sha256 bytea NOT NULL,
    -- The rest of the hashes are null until the code is redeemed.
    -- All of a grant's refresh tokens begin alike, so this recognises any that has been spent.
    family_sha256 bytea,
    refresh_sha256 bytea,
    former_refresh_sha256 bytea,
    access_sha256 bytea,
    access_expires_at timestamptz,
    former_access_sha256 bytea,
    former_access_expires_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now(),
    renewed_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (namespace, id)
);
