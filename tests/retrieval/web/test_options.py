from argparse import ArgumentParser
from datetime import date

import pytest

from factbound.app.options import add_web_options, settings_from
from factbound.core.errors import UsageError


def parsed(*options):
    parser = ArgumentParser()
    parser.add_argument("--config")
    parser.add_argument("--web-queries", default="queries.txt")
    add_web_options(parser)
    arguments = parser.parse_args(options)
    return settings_from(arguments).web


def test_a_year_or_month_covers_all_its_days():
    web = parsed("--since", "2023", "--until", "2024/2")
    assert (web.since, web.until) == (date(2023, 1, 1), date(2024, 2, 29))


def test_names_are_taken_as_people_type_them():
    web = parsed(
        "--domain", "https://WWW.NASA.gov/mars, *.esa.int", "--domain", ".edu", "--provider", "arXiv"
    )
    assert (web.domains, web.providers) == (("nasa.gov", "esa.int", "edu"), ("arxiv",))
    assert parsed("--intranet-host", "http://Wiki.corp:8080/").intranet_hosts == ("wiki.corp:8080",)


def test_consent_is_off_until_it_is_given_here_or_in_the_file(tmp_path):
    (file := tmp_path / "factbound.toml").write_text("[web]\nsend_pictures = true\nkeys.brave = 'k3y'")
    assert not parsed().send_pictures and not parsed().send_document_text
    web = parsed("--config", str(file), "--send-document-text")
    assert web.send_pictures and web.send_document_text and "k3y" not in web.model_dump_json() + repr(web)


@pytest.mark.parametrize("day", ["03/04/2024", "2024-13", "0000"])
def test_an_ambiguous_or_impossible_date_is_refused(day, capsys):
    with pytest.raises(SystemExit):
        parsed("--since", day)
    assert day in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--provider", "bing"], "searxng"), (["--since", "2025", "--until", "2024"], "later")],
)
def test_a_wrong_option_names_its_cause(options, cause):
    with pytest.raises(UsageError, match=cause):
        parsed(*options)
