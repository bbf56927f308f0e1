"""Reading: settings, discovery, YAML, params, op definitions, profiles and tuning."""
