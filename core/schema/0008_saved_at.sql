-- An exported memory keeps the time when it was saved, by which an import knows it under any id.
CREATE INDEX memories_saved ON hipocampo.memories (namespace, saved_at);
