"""The table in docs/reference/models.md. Run this to print it."""

from codemods.api.models import MODELS

TAKES = {
    ("never", "tools"): "Tools",
    ("off", "tools"): "Tools; reasons if asked",
    ("always", "tools"): "Tools; always reasons",
    ("off", "tools without reasoning"): "Tools, unless asked to reason",
    ("on", "tools without reasoning"): 'Tools, with `reasoning_effort="none"`',
    ("always", "tools without reasoning"): "No tools; always reasons",
    ("always", "nothing"): "Nothing",
    ("on", "nothing"): "Nothing",
}


def table():
    rows = {}
    for name, model in MODELS.items():
        key = (model.shutdown, "" if model.shutdown else TAKES[model.reasoning, model.chat])
        rows.setdefault(key, []).append(name)
    current = [f"| {', '.join(names)} | {takes} |" for (_, takes), names in rows.items() if takes]
    retired = [f"| {date} | {', '.join(names)} |" for (date, _), names in rows.items() if date]
    rule = "| --- | --- |"
    heads = "| Current model | What it takes on Chat Completions |", "| Shutdown | Models |"
    return "\n".join([heads[0], rule, *current, "", heads[1], rule, *retired])


if __name__ == "__main__":
    print(table())
