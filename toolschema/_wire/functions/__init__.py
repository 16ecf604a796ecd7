"""OpenAI's form of a function tool, which its two APIs share: rules, definitions and choices."""
