"""Show which model, providers, encoders, fonts and browser work, and how to mend each.

A named model is called once. Nothing else is contacted unless you ask for it.
"""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from factbound.app.options import DONE, FAILED, add_model_options, add_web_options, settings_from
from factbound.app.terminal import printable, terminal_progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--web", action="store_true", help="try one search with each provider")
    parser.add_argument("--download", action="store_true", help="fetch the encoders that are not here yet")
    parser.add_argument("--json", action="store_true", help="print a list of {part, name, state, detail}")
    add_model_options(parser)
    add_web_options(parser)


def run(arguments: Namespace) -> int:
    with terminal_progress("Trying each part"):
        from factbound.api.doctor import doctor

        findings = doctor(settings_from(arguments), web=arguments.web, download=arguments.download)
    if arguments.json:
        print(json.dumps([asdict(finding) for finding in findings], ensure_ascii=False))
    else:
        for each in findings:
            print(printable(f"{each.state:8}{each.part:9}{each.name}: {each.detail}"))
    return FAILED if any(finding.state == "broken" for finding in findings) else DONE
