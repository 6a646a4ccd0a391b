from concurrent.futures import ThreadPoolExecutor

from factbound.runtime.run_folder import write_whole


def test_writers_of_one_file_do_not_disturb_each_other(tmp_path):
    contents = [bytes([number]) * 100_000 for number in range(200)]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda data: write_whole(tmp_path / "shared", data), contents))
    assert (tmp_path / "shared").read_bytes() in contents
    assert [path.name for path in tmp_path.iterdir()] == ["shared"]
