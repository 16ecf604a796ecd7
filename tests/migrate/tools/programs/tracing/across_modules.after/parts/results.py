def answer(call):
    return {"role": "tool", "name": call.name, "content": call.arguments}
