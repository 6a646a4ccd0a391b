import csv
import io
import json

import pytest

import factbound
from factbound.app.cli import main

EVIDENCE = "Acme was founded in Oslo.\nSales rose by 12% in 2020."
ROWS = [
    {"id": 7, "claim": "Sales rose by 12% in 2020.", "evidence": EVIDENCE},
    {"id": "b", "claim": "Sales rose by 21% in 2020.", "evidence": EVIDENCE},
]
LINES = "\n".join(map(json.dumps, ROWS))


def table(separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(
        [["ID", "Claim", "Evidence"], *map(dict.values, ROWS)]
    )
    return text.getvalue()


def verified(path, capsys, *options):
    status = main(["verify", "--claims", str(path), *options])
    output = capsys.readouterr()
    return status, [json.loads(line) for line in output.out.splitlines()], output.err


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("plain.jsonl", LINES.encode()),
        ("windows.jsonl", f"\n{LINES}\n\n".replace("\n", "\r\n").encode("utf-8-sig")),
        ("powershell.jsonl", LINES.encode("utf-16")),
        ("capitals.jsonl", LINES.replace('"claim"', '"Claim"').encode()),
        ("pretty.json", json.dumps(ROWS, indent=2).encode()),
        (
            "sentences.jsonl",
            "\n".join(json.dumps(row | {"evidence": EVIDENCE.split("\n")}) for row in ROWS).encode(),
        ),
        ("excel.csv", f"My claims\r\n{table(';')};;\r\n".encode()),
        ("tabs.tsv", table("\t").encode()),
    ],
)
def test_a_file_as_users_save_it(tmp_path, capsys, name, data):
    (tmp_path / name).write_bytes(data)
    status, rows, errors = verified(tmp_path / name, capsys)
    assert [(str(row["id"]), row["verdict"], row["score"] > 0.5) for row in rows] == [
        ("7", "supported", True),
        ("b", "contradicted", False),
    ]
    assert status == 3 and "precision 50.0%" in errors and "coverage 100.0%" in errors


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{LINES}\n{{oops", "line 3 is not valid JSON"),
        (f'{LINES}\n{{"claim": "x"}}', 'line 3 needs "evidence"'),
        ('{"evidence": "x"}', 'line 1 has no "claim"'),
        ("3", "line 1 is not an object"),
        ("\n", "holds no claims"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, capsys, text, cause):
    (tmp_path / "claims.jsonl").write_text(text)
    status, rows, errors = verified(tmp_path / "claims.jsonl", capsys)
    assert (status, rows) == (2, []) and cause in errors


def test_all_supported_is_status_0(tmp_path, capsys):
    (tmp_path / "claims.jsonl").write_text(json.dumps(ROWS[0]))
    assert verified(tmp_path / "claims.jsonl", capsys)[:2] == (
        0,
        [{"id": 7, "verdict": "supported", "score": 1, "reason": "it is the source's own text"}],
    )


def test_from_python_with_rows_that_lack_ids_or_evidence():
    found = factbound.verify(
        claims=[
            {"claim": "Acme began in Oslo.", "evidence": EVIDENCE},
            {"claim": "It rains.", "evidence": None},
        ]
    )
    assert [(claim.id, claim.verdict) for claim in found.claims] == [(1, "supported"), (2, "unsupported")]
    assert found.claims[0].evidence[0].quote == "Acme was founded in Oslo."


@pytest.mark.parametrize(
    "arguments", [[], ["missing.md"], [".", "--claims", "x"], ["--claims", "x", "--web"], ["."]]
)
def test_wrong_usage(tmp_path, monkeypatch, capsys, arguments):
    monkeypatch.chdir(tmp_path)
    assert main(["verify", *arguments]) == 2
    assert len(capsys.readouterr().err.strip().splitlines()) == 1


def test_progress_moves_with_each_claim():
    events, rows = [], [{"claim": f"It is day {day}.", "evidence": f"It is day {day}."} for day in (1, 2)]
    factbound.verify(claims=rows, listener=events.append)
    assert [event.done for event in events if event.message == "Reading claims"] == [1, 2]
