"""The aggregates and the wording that the site's item explorer draws from."""

import json
from collections import defaultdict
from urllib.parse import quote

import numpy as np
import pandas as pd

from analysis.core.profiles import THETA
from analysis.display.text import html
from analysis.plots.labels import option_colours, tags, titled
from analysis.ranking.order import quoted
from analysis.results.topics.meaning import MeaningTopic
from analysis.results.topics.ranking import RankingTopic
from analysis.results.topics.topic import Topic


def _by_item(table: pd.DataFrame | None, columns: str, digits: int = 4) -> dict[str, list[dict]]:
    rows = defaultdict(list)
    if table is not None and len(table):
        records = table[columns.split()].to_json(orient="records", double_precision=digits)
        for item, record in zip(table["item"], json.loads(records), strict=True):
            rows[item].append(record)
    return rows


class ExplorerTopic(Topic):
    def script(self) -> str:
        """A script rather than JSON, which a page opened from disk could not fetch."""
        model, options, groups = (
            self._found.profiles,
            RankingTopic(self._found).options(),
            self._found.fairness,
        )
        options = options.assign(
            quoted=options["option"].map(quoted), filled=options.get("filled", False)
        )
        fit, compared = "p_adjusted rmsd flagged", "wave reference focal flagged"
        tables = {
            "options": _by_item(
                options, "option quoted status percent slope rank_low rank_high filled", 12
            ),
            "pairs": _by_item(self._found.order.pairs, "higher lower g verdict slight", 12),
            "observed": _by_item(model.observed, "option level share low high"),
            "keyFit": _by_item(self._found.fit_checks.key_fit, fit),
            "distractorFit": _by_item(self._found.fit_checks.distractor_fit, fit),
            "dif": _by_item(groups and groups.dif, f"{compared} delta_mh ets_class favours"),
            "distractorDif": _by_item(groups and groups.distractors, f"{compared} option draws"),
        }
        items = [
            {
                "name": name,
                "title": titled(name),
                "colours": list(option_colours(model.items.values(), model.items[name]).items()),
                "tags": list(tags(model.items[name].options).items()),
                "curves": [[option, curve.round(4).tolist()] for option, curve in chances.items()],
                "densities": [
                    [option, np.round(points, 3).tolist()]
                    for option, points in model.densities.get(name, {}).items()
                ],
            }
            | {key: rows[name] for key, rows in tables.items()}
            for name, chances in model.chances.items()
        ]
        data = {
            "theta": THETA.tolist(),
            "thresholds": self._found.settings.thresholds.model_dump(),
            "first": self._found.examples.slopes or items[0]["name"],
            "items": items,
        }
        return f"window.explorerData = {json.dumps(data, separators=(',', ':'))};\n"

    def wording(self) -> str:
        """Each item's words, hidden in the page, where its maths is set and the search finds them."""
        names, lines = self._found.names, []
        advice = MeaningTopic(self._found).to_revise(10, 0).set_index("item")
        for item in self._found.items:
            verdict, reasons = advice.loc[item.name, ["verdict", "reasons"]]
            lines += [
                f'<div data-item="{quote(item.name)}"><p>{html(titled(item.name))}</p>',
                f'<p class="question">{html(names.question(item.name))}</p>',
            ]
            for option in [*item.options, *item.unchosen]:
                worded, label = (
                    names.option(item.name, option),
                    names.misconception(item.name, option),
                )
                words = html(worded.removeprefix(quoted(option)))
                words += label and f" <small>{html(label)}</small>"
                if words or option != quoted(option):
                    start = f'<p data-option="{quote(option)}">{html(option)}'
                    lines.append(f"{start}<span>{words}</span></p>")
            lines.append(f'<p class="advice"><b>{verdict}.</b> {html(reasons)}</p></div>')
        return "\n".join(['<div id="wording" hidden>', *lines, "</div>"])
