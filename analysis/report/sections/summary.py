"""The first page: what was read, what looks wrong, and what was found."""

import numpy as np
import pandas as pd

from analysis.report.findings import Findings
from analysis.report.sections import fairness, learning, ranking, score
from analysis.report.text import Markdown, bullets, items_named, listing, say, sentences

PER_PARAMETER = 10  # de Ayala's rule of thumb
MOST_FINDINGS = 5


def abstract(found: Findings) -> Markdown:
    opening = say(
        "A multiple-choice test is usually scored right or wrong, which throws away what the wrong "
        "answers say. This report looks at {:,} {}sets of responses to {:item}.",
        found.sets,
        Markdown("synthetic " * found.settings.synthetic),
        len(found.items),
    )
    if found.modelled is None:
        body = say(
            "With {:student} it can show which answers were chosen, and by whom in terms of total "
            "score. It puts no wrong answers in order from these responses: that takes at least "
            "{}.",
            found.students,
            found.rules["enough"],
        )
    else:
        order, adjacent = found.model.order, found.model.order.neighbours()
        better = order.pairs[order.pairs["verdict"] == "better"]
        body = sentences(
            "It asks whether stronger students, when they are wrong, are wrong in different ways "
            "from weaker ones.",
            say(
                "In {:item} the data support calling one wrong answer better than another.",
                better["item"].nunique(),
            )
            if len(better)
            else "In no item do the data support calling one wrong answer better than another.",
            len(adjacent) > 0
            and say(
                "A full order is another matter: of {:pair} of wrong answers that stand next to "
                "each other in it, {:.0%} are told apart.",
                len(adjacent),
                (adjacent["verdict"] == "better").mean(),
            ),
            score.headline(found),
        )
    alpha = found.reliability.alpha.query("group == ''")
    alphas = listing(
        say("{:.2f}" + " in wave {}" * bool(row.wave), row.alpha, row.wave)
        for row in alpha.itertuples()
    )
    return sentences(
        opening,
        found.settings.synthetic
        and bool(found.modelled and found.model.published)
        and "They were built to match a published ranking, so they cannot confirm it.",
        body,
        alpha["alpha"].notna().all()
        and say("The reliability of the total score (Cronbach's alpha) is {}.", alphas),
        found.fairness is not None and fairness.headline(found),
        found.transitions is not None and learning.headline(found),
    )


def what_was_read(found: Findings) -> Markdown:
    cleaning = found.cleaning
    dropped = listing(
        say("{:,} with {}", count, reason) for reason, count in cleaning.dropped.items()
    )
    return sentences(
        say(
            "A *response set* is one student's answers from one sitting. Of {:,} read, ",
            cleaning.read,
        )
        + (
            say("{:,} were kept; dropped were {}.", found.sets, dropped)
            if dropped
            else "all were kept."
        ),
        found.students < found.sets and say("They come from {:student}.", found.students),
        say("The mean score is {:.1f} out of {}.", found.mean_score, len(found.items)),
        *(
            say("{:Item} was set aside: {}.", item, reason)
            for item, reason in cleaning.set_aside.items()
        ),
    )


def warnings(found: Findings) -> Markdown:
    notes: list[str] = [
        say(
            "**Check the key of {item:item}.** It is given as {key:option}, but {likelier:option} "
            "looks likelier: choosing {likelier:option} goes with a high score on the other items "
            "(correlation {likelier_correlation:.2f}), and choosing {key:option} does not "
            "({key_correlation:.2f}).",
            **row,
        )
        for row in found.doubtful_keys.to_dict("records")
    ]
    if found.twins.flagged:
        notes.append(
            say(
                "**Some rows look copied.** Of {0.examined:,} response sets examined, "
                "{0.telling:,} share at least {1:.0%} of their answers with another student's, "
                "several wrong answers included. Chance would give about "
                "{0.expected_telling:,.0f}. Look for rows entered twice, or students who worked "
                "together. Until then, read every interval here as too narrow.",
                found.twins,
                found.rules["alike"],
            )
        )
    if found.modelled is None:
        notes.append(
            say(
                "**The class is small.** {:student} cannot fix a model with {:parameter}.",
                found.students,
                found.parameters,
            )
        )
    else:
        notes += _model_warnings(found)
    if found.fairness and (unfair := found.fairness.dif.query("flagged")["item"]).size:
        notes.append(
            say(
                "**Groups of equal total score fare differently** on {} (@sec-fairness).",
                items_named(unfair),
            )
        )
    if found.fairness and (drawing := found.fairness.distractors.query("flagged")["item"]).size:
        notes.append(
            say(
                "**Groups of equal total score choose different wrong answers** in {} "
                "(@tbl-distractor-dif).",
                items_named(drawing),
            )
        )
    if found.scoring and len(found.scoring.mismatches):
        notes.append(
            say(
                "**The calibration does not fully match** {} (@tbl-mismatches).",
                items_named(found.scoring.mismatches["item"]),
            )
        )
    if not notes:
        return Markdown(
            "Nothing stood out. The checks look for a wrong key, copied rows, too few students, "
            "more than one ability, and items that the model fits badly."
        )
    return bullets(notes)


def _model_warnings(found: Findings) -> list[str]:
    model = found.model
    notes: list[str] = []
    if found.sets < PER_PARAMETER * found.parameters:
        notes.append(
            say(
                "**There are few respondents for the model's size:** {:.1f} for each of its "
                "{:parameter}, where {} is the usual advice [@deayala2008]. Expect comparisons to "
                "stay undecided; the intervals allow for this.",
                np.floor(10 * found.sets / found.parameters) / 10,
                found.parameters,
                PER_PARAMETER,
            )
        )
    if model.dimensionality.flagged:
        notes.append(
            Markdown(
                "**The test seems to measure more than one thing** (@sec-dependence), so "
                '"ability" here is a blend.'
            )
        )
    for what, table in (
        ("right answer", model.fit.key_fit),
        ("wrong answers", model.fit.distractor_fit),
    ):
        if table["flagged"].any():
            notes.append(
                say(
                    "**The model misses the pattern of the {}** in {} (@sec-item-fit).",
                    what,
                    items_named(table.query("flagged")["item"]),
                )
            )
    if not model.summary["converged"] or model.summary["failed_replicates"]:
        notes.append(
            say(
                "**Not every fit converged.** The main fit {}, and {:refit} did not and are left "
                "out.",
                "did" if model.summary["converged"] else "did not",
                model.summary["failed_replicates"],
            )
        )
    return notes


def best_findings(found: Findings) -> Markdown:
    if found.modelled is None:
        return _common_errors(found)
    options = ranking.marked_options(found)
    sound = options[
        (options["count"] >= found.rules["bin"])
        & ~options["filled"]
        & ~options["item"].isin(found.doubtful_keys["item"])
    ]
    sound = pd.MultiIndex.from_frame(
        sound.loc[sound["percent"] >= found.settings.thresholds.min_percent, ["item", "option"]]
    )
    pairs = found.model.order.pairs.query("verdict == 'better'")
    for side in ("higher", "lower"):
        pairs = pairs[pd.MultiIndex.from_frame(pairs[["item", side]]).isin(sound)]
    best = (
        pairs.sort_values("low", ascending=False, kind="stable")
        .drop_duplicates("item")
        .head(MOST_FINDINGS)
    )
    if best.empty:
        return Markdown(
            "No comparison between two commonly chosen wrong answers is settled by these data."
        )
    scores = found.counts.set_index(["item", "option"])["rest_score"]
    lines = [
        say(
            "**{item:Item}: {higher:option} is a {slightly}better wrong answer than "
            "{lower:option}.** Those who chose the first got {0:.1f} of the other items right on "
            "average, and those who chose the second {1:.1f}.",
            *(scores[row["item"], row[side]] for side in ("higher", "lower")),
            slightly=Markdown("slightly " * row["slight"]),
            **row,
        )
        for row in best.to_dict("records")
    ]
    lead = (
        '"Better" means chosen by stronger students. These are the best-supported comparisons; '
        "for every item, see @sec-ranking.\n"
    )
    return Markdown(lead + bullets(lines))


def _common_errors(found: Findings) -> Markdown:
    errors = found.counts.query("correct == 0").sort_values(
        "percent", ascending=False, kind="stable"
    )
    lines = [
        say("**{item:Item}:** {count:student} ({percent:.0f}%) chose {option:option}.", **row)
        for row in errors.drop_duplicates("item").head(MOST_FINDINGS).to_dict("records")
    ]
    return Markdown(
        "These wrong answers drew the most students. For every item, see @sec-class.\n"
        + bullets(lines)
    )
