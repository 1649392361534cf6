-- If the later memory is a list, this is the one item of it that may replace the earlier.
ALTER TABLE hipocampo.later_pairs ADD COLUMN item text NOT NULL DEFAULT '';
