"""The data, its cleaning, the answers chosen, and what a rerun needs."""

import pandas as pd

from analysis.display.table import Table
from analysis.results.topics.topic import Topic
from analysis.study.data import UNSCORED_ANSWERS

BLANKS: dict = {
    "answered": ("Answered", ","),
    "skipped": ("Skipped", ","),
    "not_reached": ("Not reached", ","),
    "not_given": ("Not given", ","),
    "percent_blank": ("% left blank", ".1f"),
}


class DataTopic(Topic):
    def caution(self, kind: str) -> bool:
        """Whether `cautions` has that kind, so that a page warns just where a command does."""
        # `Results` adds `cautions` to the analyses, and cannot be imported from here.
        return kind in set(self._found.cautions["kind"])  # type: ignore[attr-defined]

    def withheld_waves(self) -> list[str]:
        """The waves that too few students sat for them to be described alone."""
        described = set(self._found.shares["wave"])
        return [wave for wave in self._found.wave_sizes if wave not in described]

    def weighted(self) -> bool:
        """Whether random and copied rows count for less than the others."""
        return self._found.settings.model.weighted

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
        frame = pd.DataFrame(rows, columns=["step", "count"])
        return self._table(frame, {"step": "Step", "count": ("Count", ",")})

    def blanks_by_item(self, most: int = 5) -> Table:
        """The items most often left blank."""
        blanks = self._found.blanks
        some = blanks.query("group == '' and skipped + not_reached + not_given > 0")
        worst = some.sort_values(["percent_blank", "not_given"], ascending=False).head(most)
        return self._table(worst, {"item": "Item", "wave": "Wave"} | BLANKS)

    def clusters(self) -> Table:
        """The items that the study says belong together: the paper's Table I."""
        items = pd.DataFrame(
            [(item.cluster, item.name) for item in self._found.items], columns=["cluster", "items"]
        )
        frame = items.groupby("cluster", sort=False).agg(self._found.names.items).reset_index()
        return self._table(frame, {"cluster": "Cluster", "items": "Items"})

    def option_counts(self) -> Table:
        """Each item's share correct in each wave, and its wrong answers in the last."""
        found, shares = self._found, self._found.shares.query("by == 'all'")
        frame = shares.query("correct").pivot_table("share", "item", "wave", sort=False)
        columns: dict = {"item": "Item"}
        columns |= {f"right {wave}": ("Right" + f", {wave}" * bool(wave), ".0%") for wave in frame}
        wrong = self._errors()
        tallies = [
            f"{found.names.option(row.item, row.option, 50)}: {row.count}"
            for row in wrong.itertuples()
        ]
        frame = frame.add_prefix("right ")
        if found.scoring and found.scoring.borrowed:
            frame["calibration"] = found.scoring.share_correct
            columns["calibration"] = ("Right in the calibration", ".0%")
        frame["wrong"] = pd.Series(tallies, wrong["item"], object).groupby(level=0).agg(", ".join)
        columns["wrong"] = "Wrong answers, and how many chose each"
        frame["rounded"] = shares["rounded"].any()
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
        digest = " ".join(self._found.digest[at : at + 16] for at in range(0, 64, 16))
        values = {"Data (SHA-256 of the cleaned answers)": digest}
        sections: dict = {
            "resampling": True,
            "model": True,
            "thresholds": True,
            "privacy": True,
            "blanks": {"score", "drop_at"},
        }
        if not self._found.modelled:
            del sections["resampling"], sections["thresholds"]
        for section, settings in self._found.settings.model_dump(
            include=sections, exclude_none=True
        ).items():
            values[section] = ", ".join(f"{name}: {value}" for name, value in settings.items())
        frame = pd.DataFrame(values.items(), columns=["setting", "value"])
        return self._table(frame, {"setting": "Setting", "value": "Value"})
