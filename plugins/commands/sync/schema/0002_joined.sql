-- When this store began to use the folder. A team never hears of what had ended before then.
ALTER TABLE hipocampo.sync_folders ADD COLUMN joined_at timestamptz;
