def ask(create, history, functions=None):
    return create(model="m", messages=history, functions=functions).choices[0].message
