"""One untyped function with a Chinese docstring, and the plain loop."""

from _backend import MODEL, OPTIONS, connect
from openai import OpenAI

from toolschema import dispatch, schemas, tool
from toolschema.testing import call


@tool
def get_weather(city, days=1):
    """查詢天氣預報。

    參數：
        city（str）：城市名稱，例如台北。
        days：要查幾天。
    """
    return {"city": city, "forecast": ["晴"] * days}


if __name__ == "__main__":
    with connect(call("get_weather", city="台北", days=2), "台北這兩天都是晴天。") as settings:
        client = OpenAI(**settings)
        messages = [{"role": "user", "content": "台北這兩天的天氣如何？"}]
        for _ in range(5):
            response = client.chat.completions.create(
                model=MODEL, messages=messages, tools=schemas(), **OPTIONS
            )
            turn = dispatch(response)
            messages += turn.messages
            if not turn.results:
                break
            for result in turn.results:
                print(f"{result.call.name}({result.call.raw}) -> {result.content}")
        print(turn.text)
