"""From a model's reply to the results of its calls. Nothing here knows an API's message shapes.

There are four stages, each written once for `dispatch`, `invoke`, the loop and their async twins:

    receive    `Receiver.receive`   a whole reply or a stream -> a `ModelReply`
    validate   `validate_calls`     its calls -> a `Job` each
    approve    `approve_jobs`       which jobs may run, and which wait for a decision
    run        `Steps.run_jobs`     each job gets its `Result`

The stages that may wait are coroutines. All that differs between a sync and an async caller is in
the `Steps` that they are given.
"""
