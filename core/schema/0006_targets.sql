-- A search ranks saved notes apart from captured text, so it asks for the memories of some targets.
CREATE INDEX memories_target ON hipocampo.memories (namespace, target, key) WHERE status = 'live';
