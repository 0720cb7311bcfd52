"""Model fit, reliability and dependence between items."""

import pandas as pd

from analysis.report.findings import Findings
from analysis.report.table import Table
from analysis.report.text import Markdown, items_named, listing, say, sentences

MOST_PAIRS = 15
PLACE: dict = {"wave": "Wave", "group": "Group"}


def models(found: Findings) -> Table:
    columns: dict = {
        "model": "Model",
        "parameters": ("Parameters", "d"),
        "log_likelihood": ("Log-likelihood", ",.1f"),
    }
    return Table(found.model.fit.models, columns | {"aic": ("AIC", ",.1f"), "bic": ("BIC", ",.1f")})


def model_choice(found: Findings) -> Markdown:
    fits, guessing = (
        found.model.fit.models.set_index("model"),
        found.model.fit.parameters["guessing"],
    )
    by_aic, by_bic = fits["aic"].idxmin(), fits["bic"].idxmin()
    return sentences(
        say("Both criteria prefer the {} model.", by_aic)
        if by_aic == by_bic
        else say("AIC prefers the {} model and BIC the {} model.", by_aic, by_bic),
        say(
            "The 3PL's guessing values have a median of {:.2f} and reach {:.2f}.",
            guessing.median(),
            guessing.max(),
        ),
        by_aic == by_bic == "3PL"
        and "The ranking's model has no guessing, so read its curves at low ability with care.",
        not fits["converged"].all()
        and say("The {} fit did not converge.", listing(fits.index[~fits["converged"]])),
    )


def item_fit(found: Findings) -> Table:
    fit = found.model.fit
    frame = fit.parameters.merge(fit.key_fit, on="item").merge(
        fit.distractor_fit, on="item", suffixes=("", "_wrong")
    )
    flags = {
        (True, True): "both",
        (True, False): "key",
        (False, True): "wrong answers",
        (False, False): "",
    }
    frame["misfit"] = [
        flags[pair] for pair in zip(frame["flagged"], frame["flagged_wrong"], strict=True)
    ]
    columns: dict = {
        "item": "Item",
        "misfit": "Misfit",
        "discrimination": ("a", ".2f"),
        "difficulty": ("b", ".2f"),
        "guessing": ("3PL guess", ".2f"),
        "statistic": ("S-X²", ".1f"),
        "df": ("df", ".0f"),
        "p_adjusted": ("Key p", "p"),
        "rmsd": ("Key RMSD", ".3f"),
        "p_adjusted_wrong": ("Wrong p", "p"),
        "rmsd_wrong": ("Wrong RMSD", ".3f"),
    }
    return Table(frame, columns)


def misfit(found: Findings) -> Markdown:
    parts = []
    for what, table in (
        ("the key's curve", found.model.fit.key_fit),
        ("the wrong answers' curves", found.model.fit.distractor_fit),
    ):
        flagged, tested = table.query("flagged")["item"], table["p"].count()
        outcome = (
            say("it flags {}", items_named(flagged)) if len(flagged) else Markdown("it flags none")
        )
        parts.append(
            say(
                "For {}, {:item} had enough data for the test, and {}.",
                Markdown(what),
                tested,
                outcome,
            )
        )
    return sentences(*parts)


def grouped_fit(found: Findings) -> Table:
    columns: dict = {
        "item": "Item",
        "group": "Group",
        "chi2": ("χ²", ".1f"),
        "df": ("df", ".0f"),
        "p": ("p", "p"),
        "v": ("V", ".3f"),
    }
    return Table(_everyone(found.model.fit.grouped.dropna(subset="chi2")), columns)


def grouped_summary(found: Findings) -> Markdown:
    tests = found.model.fit.grouped.query("group == ''").dropna(subset="chi2")
    if tests.empty:
        return Markdown(
            "There are too few students for three such groups, so it is not computed here."
        )
    return say(
        "Here it rejects {:,} of {:item} at the 5% level, and the largest V is {:.3f} "
        "(@tbl-grouped-fit).",
        (tests["p"] < 0.05).sum(),
        len(tests),
        tests["v"].max(),
    )


def _everyone(frame: pd.DataFrame) -> pd.DataFrame:
    """Where there are groups, name the rows that are for all of them."""
    return frame.replace({"group": {"": "all students"}}) if (frame["group"] != "").any() else frame


def alpha(found: Findings) -> Table:
    items = found.reliability.items.merge(found.reliability.alpha, on=["wave", "group"])
    raising = (
        items[items["alpha_without"] > items["alpha"]]
        .groupby(["wave", "group"])["item"]
        .agg(", ".join)
    )
    frame = found.reliability.alpha.join(raising.rename("raised_by"), on=["wave", "group"]).fillna(
        {"raised_by": "none"}
    )
    columns: dict = {
        "respondents": ("Students", ","),
        "alpha": ("Alpha", ".2f"),
        "low": ("From", ".2f"),
        "high": ("To", ".2f"),
    }
    return Table(_everyone(frame), PLACE | columns | {"raised_by": "Higher without item"})


def classical(found: Findings) -> Table:
    columns: dict = {
        "item": "Item",
        "wave": "Wave",
        "difficulty": ("Share correct", ".2f"),
        "discrimination": ("Discrimination", ".2f"),
        "rest_correlation": ("Correlation with rest", ".2f"),
        "alpha_without": ("Alpha without it", ".3f"),
    }
    return Table(found.reliability.items.query("group == ''"), columns)


def correlations(found: Findings) -> Markdown:
    pairs, negative = (
        found.reliability.correlations.query("group == ''"),
        found.reliability.negative_pairs,
    )
    return sentences(
        say(
            "Between two items, the median phi is {:.2f} and the median tetrachoric correlation "
            "{:.2f}.",
            pairs["phi"].median(),
            pairs["tetrachoric"].median(),
        ),
        say(
            "A pair is negative at the 5% level in {:case}, and in {:,} of these still once "
            "the p-values are adjusted. @tbl-negative-pairs has the strongest.",
            len(negative),
            (negative["p_adjusted"] < 0.05).sum(),
        )
        if len(negative)
        else "No pair is significantly negative.",
    )


def negative_pairs(found: Findings) -> Table:
    columns: dict = {
        "first": "Item",
        "second": "With item",
        "phi": ("Phi", ".2f"),
        "tetrachoric": ("Tetrachoric", ".2f"),
        "p": ("p", "p"),
        "p_adjusted": ("Adjusted p", "p"),
    }
    return Table(
        _everyone(found.reliability.negative_pairs.nsmallest(MOST_PAIRS, "p")), PLACE | columns
    )


def dimensions(found: Findings) -> Markdown:
    model = found.model
    second, pairs = (
        model.dimensionality.eigenvalues.iloc[1],
        model.fit.q3.query("flagged").sort_values("q3", ascending=False),
    )
    named = listing(
        (say("{} with {} ({:.2f})", *row) for row in pairs[["first", "second", "q3"]].to_numpy()),
        most=6,
    )
    return sentences(
        say(
            "The second eigenvalue is {observed:.2f}, where the simulations give {expected:.2f} "
            "on average and {highest:.2f} at most.",
            **second,
        ),
        "**So the test seems to measure more than one thing.**"
        if model.dimensionality.flagged
        else "That shows no second ability large enough to matter.",
        say("Q3 flags {:pair}: {}.", len(pairs), named)
        if len(pairs)
        else "Q3 flags no pair of items.",
    )
