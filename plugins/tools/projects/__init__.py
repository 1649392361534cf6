"""Names the project of a folder, and lists, renames and merges projects."""
