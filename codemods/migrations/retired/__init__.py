"""Find what is shut down, or legacy, although no model's name and no legacy word shows it.

    client.beta.threads.create()              an endpoint that is gone: endpoints.py
    create_openai_functions_agent(llm, ...)   a framework that sends `functions`: frameworks.py

Nothing here edits. readiness.py runs it, whichever migrations were chosen.
"""
