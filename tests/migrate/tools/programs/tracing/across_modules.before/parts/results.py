def answer(call):
    return {"role": "function", "name": call.name, "content": call.arguments}
