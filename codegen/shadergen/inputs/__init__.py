"""Reading: settings, discovery, YAML, params and profiles."""
