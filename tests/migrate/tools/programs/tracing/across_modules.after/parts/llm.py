def ask(create, history, functions=None):
    return (
        create(
            model="m",
            messages=history,
            **(
                {
                    "tools": [{"type": "function", "function": f} for f in functions],
                    "parallel_tool_calls": False,
                }
                if functions
                else {}
            ),
        )
        .choices[0]
        .message
    )
