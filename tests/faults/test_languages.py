import json
import os
import subprocess
import sys

import lxml.html
import pytest

from tests.support.chat_server import ChatServer
from tests.support.scripted_roles import play, role_of
from tests.support.web_server import article

TEXTS = {
    "vi": (
        "Điều gì gây ra thủy triều?",
        "Thủy triều do lực hấp dẫn của Mặt Trăng gây ra trên các đại dương của Trái Đất. ",
        "Mặt Trời cũng gây ra thủy triều, nhưng tác động của nó nhỏ hơn Mặt Trăng. ",
        "Phần lớn các bờ biển có hai lần thủy triều lên trong một ngày.",
    ),
    "zh": (
        "潮汐是由什么引起的？",
        "潮汐是由月球对地球海洋的引力引起的海水周期性涨落。",
        "太阳的引力也会引起潮汐，但它的作用还不到月球的一半。",
        "由于地球自转，大多数海岸每天会出现两次高潮和两次低潮。",
    ),
    "ar": (
        "ما سبب المد والجزر؟",
        "سبب المد والجزر هو جاذبية القمر التي تسحب مياه المحيطات على الأرض. ",
        "تسبب الشمس المد والجزر أيضا، لكن تأثيرها أقل من تأثير القمر. ",
        "تشهد معظم السواحل المد مرتين في اليوم الواحد بسبب دوران الأرض.",
    ),
}


def page_in(language):
    question, *sentences = TEXTS[language]
    return article(question[:-1], "".join(sentences), language=language)


@pytest.mark.parametrize("language", TEXTS)
def test_the_report_is_in_the_questions_language_and_direction(report, site, language):
    question, *sentences = TEXTS[language]
    site.add("/page", page_in(language))
    run = report(site, question=question)
    page = lxml.html.fromstring(run.page)
    assert run.status == 0 and run.report["language"] == page.get("lang") == language
    assert (page.get("dir") == "rtl") == (language == "ar") and "Sources" not in page.xpath("//h2/text()")
    # One claim is one sentence, also where no space parts them.
    assert {claim["text"] for claim in run.claims()} & {sentence.strip() for sentence in sentences}


def test_a_model_is_told_the_questions_language(report, site):
    site.add("/page", page_in("zh"))
    with ChatServer(play) as chat:
        report(site, chat, question=TEXTS["zh"][0])
    writing = [request.text for request in chat.requests if role_of(request) == "write"]
    assert writing and all("Chinese" in text or "(zh)" in text for text in writing)


def test_a_300_character_chinese_question_names_its_folder_in_an_ascii_locale(tmp_path):
    (docs := tmp_path / "文档").mkdir()
    (docs / "潮汐.html").write_text(page_in("zh"), "utf-8")
    question = TEXTS["zh"][0] * 30
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    words = [sys.executable, "-m", "factbound", "report", question, "--docs", docs]
    done = subprocess.run(words, env=os.environ | ascii_only, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    (folder,) = (tmp_path / "reports").iterdir()
    report = json.loads((folder / "report.json").read_text("utf-8"))
    assert report["question"] == question and report["sources"][0]["location"] == "潮汐.html"
    assert folder.name.startswith("潮汐") and folder.name in done.stdout.decode()
