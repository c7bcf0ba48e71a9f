from concurrent.futures import ThreadPoolExecutor

from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.state import State


def test_a_record_is_whole_while_another_worker_rewrites_it(tmp_path):
    state, record = State(tmp_path), {"client": "x" * 100_000}
    state.write("assigned", record)
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(lambda: [state.write("assigned", record) for _repeat in range(300)])
        whole = {state.read("assigned") == record}
        while not writer.done():
            whole.add(state.read("assigned") == record)
    writer.result()
    assert whole == {True}
