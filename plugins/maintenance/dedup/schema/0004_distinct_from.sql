-- A dismissal is now the field `distinct_from` of the newer memory. Every version gets it, so that
-- the journal's earlier entries can still be undone, and undoing them keeps the dismissal.
UPDATE hipocampo.memories m SET distinct_from = m.distinct_from || dismissed.ids
FROM (SELECT d.namespace, d.newer, array_agg(older.id ORDER BY older.key) AS ids
      FROM hipocampo.dedup_dismissals d
      JOIN hipocampo.memories older ON older.namespace = d.namespace AND older.key = d.older
      GROUP BY d.namespace, d.newer) dismissed
WHERE m.namespace = dismissed.namespace AND m.key = dismissed.newer;

UPDATE hipocampo.versions v
SET memory = jsonb_set(v.memory, '{distinct_from}',
                       coalesce(v.memory -> 'distinct_from', '[]') || dismissed.ids)
FROM (SELECT d.namespace, d.newer, jsonb_agg(older.id ORDER BY older.key) AS ids
      FROM hipocampo.dedup_dismissals d
      JOIN hipocampo.memories older ON older.namespace = d.namespace AND older.key = d.older
      GROUP BY d.namespace, d.newer) dismissed
WHERE v.namespace = dismissed.namespace AND v.key = dismissed.newer;

DROP TABLE hipocampo.dedup_dismissals;
