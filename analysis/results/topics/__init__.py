"""The report's tables and figures, and the values that its sentences cite, chapter by chapter."""

from analysis.results.analyses import Analyses
from analysis.results.topics.anomaly import AnomalyTopic
from analysis.results.topics.comparison import ComparisonTopic
from analysis.results.topics.data import DataTopic
from analysis.results.topics.explorer import ExplorerTopic
from analysis.results.topics.fairness import FairnessTopic
from analysis.results.topics.fit import FitTopic
from analysis.results.topics.learning import LearningTopic
from analysis.results.topics.meaning import MeaningTopic
from analysis.results.topics.paper import PaperTopic
from analysis.results.topics.published import PublishedTopic
from analysis.results.topics.ranking import RankingTopic
from analysis.results.topics.revise import ReviseTopic
from analysis.results.topics.score import ScoreTopic


class Report:
    """The report's tables and figures, by topic. A chapter's tags know each topic by its name."""

    data: DataTopic
    ranking: RankingTopic
    revise: ReviseTopic
    explorer: ExplorerTopic
    meaning: MeaningTopic
    published: PublishedTopic
    comparison: ComparisonTopic
    anomaly: AnomalyTopic
    fit: FitTopic
    fairness: FairnessTopic
    learning: LearningTopic
    score: ScoreTopic
    paper: PaperTopic

    def __init__(self, found: Analyses) -> None:
        for name, topic in Report.__annotations__.items():
            setattr(self, name, topic(found))

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {topic!r}" for name, topic in vars(self).items())
