"""The data, its cleaning, the answers chosen, and what a rerun needs."""

from textwrap import wrap

import pandas as pd

from analysis.display.table import Table
from analysis.results.topics.topic import Topic
from analysis.study.data import UNSCORED_ANSWERS


class DataTopic(Topic):
    def caution(self, kind: str) -> bool:
        """Whether `cautions` has that kind, so that a page warns just where a command does."""
        # `Results` adds `cautions` to the analyses, and cannot be imported from here.
        return kind in set(self._found.cautions["kind"])  # type: ignore[attr-defined]

    def withheld_waves(self) -> list[str]:
        """The waves that too few students sat for them to be described alone."""
        described = set(self._found.shares["wave"])
        return [wave for wave in self._found.wave_sizes if wave not in described]

    def opening(self) -> str:
        """The first sentence of the study's description, with no full stop."""
        return self._found.settings.description.split(". ")[0].rstrip(".")

    def rounded(self) -> bool:
        """Whether any share of an answer, or count of moves, is rounded for privacy."""
        moves = self._found.transitions
        return any(self._found.shares["rounded"]) or bool(moves and any(moves.options["rounded"]))

    def cleaning(self) -> Table:
        """From the file to the responses analysed."""
        done = self._found.cleaning
        rows = [
            ("Response sets read", done.read),
            *((f"Dropped: {reason}", count) for reason, count in done.dropped.items()),
            ("Response sets kept", self._found.sets),
            *((UNSCORED_ANSWERS[why], count) for why, count in done.unscored.items()),
        ]
        return self._listing(rows, {"step": "Step", "count": "Count"})

    def blanks_by_item(self, most: int = 5) -> Table:
        """The items most often left blank."""
        some = self._found.blanks.query("group == '' and skipped + not_reached + not_given > 0")
        columns = {
            "item": "Item",
            "wave": "Wave",
            "answered": "Answered",
            "skipped": "Skipped",
            "not_reached": "Not reached",
            "not_given": "Not given",
            "percent_blank": ("% left blank", ".1f"),
        }
        worst = some.sort_values(["percent_blank", "not_given"], ascending=False)
        return self._table(worst.head(most), columns)

    def clusters(self) -> Table:
        """The items that the study says belong together: the paper's Table I."""
        clusters = pd.Series({item.name: item.cluster for item in self._found.items})
        rows = [
            (cluster, self._found.names.items(own.index))
            for cluster, own in clusters.groupby(clusters, sort=False)
        ]
        return self._listing(rows, {"cluster": "Cluster", "items": "Items"})

    def option_counts(self) -> Table:
        """Each item's share correct in each wave, and its wrong answers in the last."""
        found, shares = self._found, self._found.shares.query("by == 'all'")
        right = shares.query("correct").pivot_table("share", "item", "wave", sort=False)
        columns = {
            "item": "Item",
            **{f"right {wave}": (f"Right, {wave}" if wave else "Right", ".0%") for wave in right},
            "calibration": ("Right in the calibration", ".0%"),
            "wrong": "Wrong answers, and how many chose each",
        }
        tallies = {
            item: ", ".join(
                f"{found.names.option(item, row.option, 50)}: {row.count}"
                for row in own.itertuples()
            )
            for item, own in self._errors().groupby("item")
        }
        frame = right.add_prefix("right ").assign(wrong=tallies, rounded=any(shares["rounded"]))
        if found.scoring and found.scoring.borrowed:
            frame["calibration"] = found.scoring.share_correct
        return self._table(frame.reset_index(), columns)

    def _last_wave(self) -> pd.DataFrame:
        shares = self._found.shares.query("by == 'all'")
        return shares[shares["wave"] == shares["wave"].iloc[-1]]

    def _errors(self) -> pd.DataFrame:
        errors = self._last_wave().query("not correct and count > 0")
        return errors.sort_values("count", ascending=False, kind="stable")

    def common_errors(self, most: int) -> pd.DataFrame:
        """Each item's commonest wrong answer in the last wave, the commonest first."""
        return self._errors().drop_duplicates("item").head(most)

    def latest(self) -> dict:
        """The last `wave` described, the `hard` items that under half got right in it, and the
        `margin` of a percentage at 95%.
        """
        keys = self._last_wave().query("correct").sort_values("share", kind="stable")
        return {
            "wave": keys["wave"].iloc[0],
            "rounded": keys["rounded"].any(),
            "hard": list(keys.query("share < 0.5")["item"]),
            "margin": 100 / keys["respondents"].median() ** 0.5,
        }

    def settings(self) -> Table:
        """The data's fingerprint, and the settings that decide the numbers."""
        found, sections = self._found, {"model", "privacy"}
        if found.modelled:
            sections |= {"resampling", "thresholds"}
        shown: dict = dict.fromkeys(sections, True) | {"blanks": {"score", "drop_at"}}
        rows = [("Data (SHA-256 of the cleaned answers)", " ".join(wrap(found.digest, 16)))]
        for section, own in found.settings.model_dump(include=shown, exclude_none=True).items():
            rows.append((section, ", ".join(f"{name}: {own[name]}" for name in own)))
        return self._listing(rows, {"setting": "Setting", "value": "Value"})
