-- It rises whenever the revisions alone do not tell what changed, as after an erase. Processes then
-- drop what they have cached of the namespace.
ALTER TABLE hipocampo.namespaces ADD epoch bigint NOT NULL DEFAULT 0;
