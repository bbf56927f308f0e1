"""The language server. `server` speaks to the editor, and the rest runs in its workers."""
