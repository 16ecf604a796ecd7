"""What frameworks send on a program's behalf, although none of it is written in the program.

    initialize_agent(tools, llm, agent=AgentType.OPENAI_FUNCTIONS)    sends `functions`
    ChatOpenAI()                                                      names gpt-3.5-turbo
    OpenAIAssistantRunnable(assistant_id=ID)                          uses the Assistants API

Read from the published source of langchain 0.0.200 to 1.7.1 and its split packages, llama-index
0.8.62 to 0.14.26, and instructor 0.2.11 to 1.0.0.
"""

from typing import NamedTuple

FRAMEWORKS = {
    "langchain": "LangChain",
    "langchain_classic": "LangChain",
    "langchain_community": "LangChain",
    "langchain_core": "LangChain",
    "langchain_experimental": "LangChain",
    "langchain_openai": "LangChain",
    "llama_index": "LlamaIndex",
    "instructor": "Instructor",
}
"""By the name that is imported."""


class FunctionsSender(NamedTuple):
    """Something in a framework that sends `functions`."""

    instead: str
    """Its counterpart that sends `tools`."""
    package: str = ""
    until: str = ""
    """The version of `package` from which it sends `tools`. It is empty if none does."""
    unless: str = ""
    """A keyword that picks another format."""


_AGENT = FunctionsSender("`create_openai_tools_agent`")
_CHAIN = FunctionsSender("`with_structured_output`")
_BINDING = FunctionsSender("`bind_tools`")
_LLAMA_INDEX = FunctionsSender("llama-index 0.8.66 or later", "llama-index", "0.8.65")
_PATCH = FunctionsSender("`mode=instructor.Mode.TOOLS`", "instructor", "0.6", unless="mode")

FUNCTIONS_SENDERS = {
    "LangChain": {
        "OPENAI_FUNCTIONS": _AGENT,
        "OPENAI_MULTI_FUNCTIONS": _AGENT,
        "OpenAIFunctionsAgent": _AGENT,
        "OpenAIMultiFunctionsAgent": _AGENT,
        "create_openai_functions_agent": _AGENT,
        "create_conversational_retrieval_agent": _AGENT,
        "create_openai_fn_chain": _BINDING,
        "create_openai_fn_runnable": _BINDING,
        "bind_functions": _BINDING,
        "OpenAIFunctionsRouter": _BINDING,
        "get_openapi_chain": _BINDING,
        "create_structured_output_chain": _CHAIN,
        "create_structured_output_runnable": _CHAIN._replace(unless="mode"),
        "create_extraction_chain": _CHAIN,
        "create_extraction_chain_pydantic": _CHAIN,
        "create_tagging_chain": _CHAIN,
        "create_tagging_chain_pydantic": _CHAIN,
        "create_metadata_tagger": _CHAIN,
        "create_qa_with_structure_chain": _CHAIN,
        "create_qa_with_sources_chain": _CHAIN,
        "create_citation_fuzzy_match_chain": _CHAIN,
    },
    "LlamaIndex": {
        "OpenAIAgent": _LLAMA_INDEX,
        "OpenAIPydanticProgram": _LLAMA_INDEX,
    },
    "Instructor": {
        "FUNCTIONS": FunctionsSender("`Mode.TOOLS`"),
        "patch": _PATCH,
        "apatch": _PATCH,
    },
}
"""By framework, and then by the name of a function, a class or an Enum's member."""
FUNCTIONS_OPTIONS = {"openai-functions": _AGENT, "openai-multi-functions": _AGENT}
"""The strings that ask LangChain for `functions`, as in `agent="openai-functions"`."""
MODULES_WITH_NAMESAKES = ("openai_tools", "ernie_functions")
"""These have functions of the same names, which send `tools` or are for another vendor."""


class Default(NamedTuple):
    """The model that something in a framework takes when it is given none."""

    model: str
    keywords: tuple[str, ...] = ("model", "model_name", "engine", "deployment_id")
    """Those that choose another."""
    is_shared: bool = False
    """Whether it can also be set for the whole program, as by `Settings.llm = llm`."""


_SHARED_LLM = Default("gpt-3.5-turbo", keywords=("llm", "service_context"), is_shared=True)

DEFAULTS = {
    "LangChain": {
        "ChatOpenAI": Default("gpt-3.5-turbo"),
        "OpenAIChat": Default("gpt-3.5-turbo"),
        "OpenAI": Default("gpt-3.5-turbo-instruct"),  # at first, text-davinci-003
        "DallEAPIWrapper": Default("dall-e-2"),
    },
    "LlamaIndex": {
        "OpenAI": Default("gpt-3.5-turbo"),
        "OpenAIResponses": Default("gpt-4o-mini"),
        "OpenAIAgent.from_tools": _SHARED_LLM,
        "OpenAIPydanticProgram.from_defaults": _SHARED_LLM,
        "as_query_engine": _SHARED_LLM,
        "as_chat_engine": _SHARED_LLM,
    },
}
"""By framework, and then by how the call ends."""
ADDRESS_KEYWORDS = ("base_url", "openai_api_base", "api_base")

ASSISTANTS_USERS = (
    "OpenAIAssistantRunnable",
    "OpenAIAssistantV2Runnable",
    "OpenAIAssistantAgent",
)

LANGCHAIN_1 = {
    "agents": ("AgentState", "create_agent", "middleware", "structured_output", "factory"),
    "chat_models": ("BaseChatModel", "init_chat_model", "base"),
    "embeddings": ("Embeddings", "init_embeddings", "base"),
    "mcp": None,
    "messages": None,
    "rate_limiters": None,
    "tools": None,
}
"""All the modules that `langchain` has from 1.0 on, and what is left in those that were emptied."""
